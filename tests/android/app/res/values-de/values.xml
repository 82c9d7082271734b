<resources><string name="greeting">Hallo</string></resources>
