# Constants without a type, and registers that change theirs.
.class public LRegisters;
.super Ljava/lang/Object;

# () -> 1.0
.method static one()F
    .registers 1
    const/high16 v0, 0x3f800000
    return v0
.end method

# (9,) -> True
# (10,) -> False
.method static isSmall(J)Z
    .registers 4
    const-wide/16 v0, 10
    cmp-long v0, p0, v0
    if-gez v0, :large
    const/4 p0, 1
    return p0
    :large
    const/4 p0, 0
    return p0
.end method

# The comparison is both tested and returned.
# (3, 4) -> -1
# (4, 4) -> 7
.method static sign(JJ)I
    .registers 4
    cmp-long p0, p0, p2
    if-nez p0, :done
    const/4 p0, 7
    :done
    return p0
.end method

# One zero is an int, a float and null, across calls that may collect.
# () -> "0 0.0 null"
.method static zeroThreeWays()Ljava/lang/String;
    .registers 4
    const/4 v0, 0
    move v3, v0
    new-instance v1, Ljava/lang/StringBuilder;
    invoke-direct {v1}, Ljava/lang/StringBuilder;-><init>()V
    const/16 v2, 32
    invoke-virtual {v1, v0}, Ljava/lang/StringBuilder;->append(I)Ljava/lang/StringBuilder;
    invoke-virtual {v1, v2}, Ljava/lang/StringBuilder;->append(C)Ljava/lang/StringBuilder;
    invoke-virtual {v1, v3}, Ljava/lang/StringBuilder;->append(F)Ljava/lang/StringBuilder;
    invoke-virtual {v1, v2}, Ljava/lang/StringBuilder;->append(C)Ljava/lang/StringBuilder;
    invoke-virtual {v1, v3}, Ljava/lang/StringBuilder;->append(Ljava/lang/Object;)Ljava/lang/StringBuilder;
    invoke-virtual {v1}, Ljava/lang/Object;->toString()Ljava/lang/String;
    move-result-object v0
    return-object v0
.end method

# Two constants meet, and the result is used as a long and as a double.
# (True,) -> 2.0
# (False,) -> 3.0
.method static wideTwoWays(Z)D
    .registers 6
    const-wide/high16 v0, 0x3ff0000000000000L
    if-nez p0, :chosen
    const-wide/high16 v0, 0x4000000000000000L
    :chosen
    invoke-static {v0, v1}, Ljava/lang/Long;->signum(J)I
    move-result v2
    int-to-double v2, v2
    add-double/2addr v0, v2
    return-wide v0
.end method

# (1 << 40,) -> (1 << 40) + 1
.method static overlappingPairs(J)J
    .registers 304
    move-wide/from16 v0, p0
    move-wide v1, v0
    move-wide/16 v299, v1
    move-wide/16 v298, v299
    move-wide/from16 v3, v298
    const-wide/32 v0, 1
    add-long v4, v3, v0
    return-wide v4
.end method

# (5,) -> "5"
.method static farRegisters(I)Ljava/lang/String;
    .registers 300
    move/16 v280, p0
    invoke-static/range {v280 .. v280}, Ljava/lang/String;->valueOf(I)Ljava/lang/String;
    move-result-object v0
    move-object/16 v280, v0
    const-string/jumbo v1, ""
    move-object/from16 v0, v280
    invoke-virtual {v0, v1}, Ljava/lang/String;->concat(Ljava/lang/String;)Ljava/lang/String;
    move-result-object v0
    return-object v0
.end method

# A register that is a string on one path and an int on the other may be copied, but not used.
# (0,) -> 0
# (2,) -> 2
.method static copiedConflict(I)I
    .registers 3
    const-string v0, "text"
    if-eqz p0, :join
    neg-int v0, p0
    :join
    move v1, v0
    return p0
.end method

# (7,) -> ~((((1000 - 7) << 2) % 100) ^ 0x55)
.method static literals(I)I
    .registers 1
    rsub-int p0, p0, 1000
    shl-int/lit8 p0, p0, 34
    rem-int/lit16 p0, p0, 100
    xor-int/lit8 p0, p0, 0x55
    not-int p0, p0
    return p0
.end method

# (2,) -> False
# (3,) -> True
.method static intAsBoolean(I)Z
    .registers 1
    return p0
.end method

# () -> "int"
.method static primitiveClass()Ljava/lang/String;
    .registers 1
    const-class v0, I
    invoke-virtual {v0}, Ljava/lang/Class;->getName()Ljava/lang/String;
    move-result-object v0
    return-object v0
.end method

# test_large_methods.py finds this code by its constant, and replaces it.
.method static patchable(I)I
    .registers 2
    const v0, 0x5eedc0de
    return v0
.end method
