<resources>
    <string name="alias">@string/greeting</string>
    <string name="greeting">Hello ✓</string>
    <string name="pattern">%1$s has %2$d</string>
    <string name="version">4.2</string>
    <string-array name="words"><item>one</item><item>@string/greeting</item></string-array>
    <integer name="answer">-42</integer>
</resources>
