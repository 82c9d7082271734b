package tierup.dbapi;

/**
 * What one value is, on its way to or from Python, which reads these names. Those from BIG_INTEGER to UUID travel as
 * text, which both languages parse faster than they can call each other.
 */
public enum Kind {
    NULL,
    FALSE,
    TRUE,
    INTEGER,
    REAL,
    TEXT,
    BYTES,
    /** Its length. The elements follow as values of their own. */
    LIST,
    BIG_INTEGER,
    DECIMAL,
    DATE,
    TIME,
    OFFSET_TIME,
    TIMESTAMP,
    OFFSET_TIMESTAMP,
    DURATION,
    UUID,
    /** A parameter that crosses as any argument would. */
    AS_IS;

    static final Kind[] ALL = values();
}
