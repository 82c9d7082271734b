package android.content;

/** Only for compiling against: it is left out of the DEX file. */
public class Context {}
