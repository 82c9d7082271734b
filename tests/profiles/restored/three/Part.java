/** A release that has lost its superclass. */
public class Part {
}
