# Methods that the verifier refuses, each by itself: the class stays usable.
.class public LUnsound;
.super Ljava/lang/Object;

# () -> None
.method static sound()V
    .registers 0
    return-void
.end method

# (1,) raises java.lang.VerifyError: Unsound.intAsReference(I)Ljava/lang/Object; at offset 0: expected java.lang.Object in v0, but found int
.method static intAsReference(I)Ljava/lang/Object;
    .registers 1
    return-object p0
.end method

# (1,) raises java.lang.VerifyError: Unsound.intAsFloat(I)F at offset 0: expected float in v0, but found int
.method static intAsFloat(I)F
    .registers 1
    return p0
.end method

# (1,) raises java.lang.VerifyError: Unsound.brokenPair(J)J at offset 1: expected long in v0, but found no usable value
.method static brokenPair(J)J
    .registers 2
    const/4 p1, 0
    return-wide p0
.end method

# () raises java.lang.VerifyError: Unsound.uninitialized()Ljava/lang/Object; at offset 2: expected java.lang.Object in v0, but found an uninitialized Parent
.method static uninitialized()Ljava/lang/Object;
    .registers 1
    new-instance v0, LParent;
    return-object v0
.end method

# () raises java.lang.VerifyError: Unsound.hollowString()V at offset 2: a constructor of java.lang.Object cannot initialize java.lang.String
.method static hollowString()V
    .registers 1
    new-instance v0, Ljava/lang/String;
    invoke-direct {v0}, Ljava/lang/Object;-><init>()V
    return-void
.end method

# (1.5,) raises java.lang.VerifyError: Unsound.wrongSide(Ljava/lang/Object;)V at offset 4: expected java.lang.String in v1, but found java.lang.Object
.method static wrongSide(Ljava/lang/Object;)V
    .registers 2
    instance-of v0, p0, Ljava/lang/String;
    if-nez v0, :done
    invoke-virtual {p0}, Ljava/lang/String;->length()I
    :done
    return-void
.end method

# (b"",) raises java.lang.VerifyError: Unsound.wrongArray([B)I at offset 1: expected an array that suits the instruction in v1, but found byte[]
.method static wrongArray([B)I
    .registers 2
    const/4 v0, 0
    aget v0, p0, v0
    return v0
.end method

# () raises java.lang.VerifyError: Unsound.strayResult()V at offset 0: move-result does not follow a call
.method static strayResult()V
    .registers 1
    move-result v0
    return-void
.end method

# () raises java.lang.VerifyError: Unsound.outsideFrame()V at offset 0: v1 is outside the frame
.method static outsideFrame()V
    .registers 1
    const/4 v1, 0
    return-void
.end method
