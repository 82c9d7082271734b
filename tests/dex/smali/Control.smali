# Control flow that no Java compiler writes.
.class public LControl;
.super Ljava/lang/Object;

# A loop with two entries, long enough for on-stack replacement.
# (3000, True) -> 3 * 3000
# (3000, False) -> 3 * 3000 - 1
.method static irreducible(IZ)I
    .registers 3
    const/4 v0, 0
    if-eqz p1, :second
    :first
    add-int/lit8 v0, v0, 1
    :second
    add-int/lit8 v0, v0, 2
    add-int/lit8 p0, p0, -1
    if-lez p0, :done
    goto/32 :first
    :done
    return v0
.end method

# The payloads come first, and one switch falls into the other.
# (-1,) -> 10
# (0,) -> 20
# (-2147483648,) -> 10
# (1000,) -> 20
# (5,) -> 5
.method static switches(I)I
    .registers 1
    goto/16 :start
    :packed
    .packed-switch -1
        :ten
        :twenty
    .end packed-switch
    :sparse
    .sparse-switch
        -0x80000000 -> :ten
        1000 -> :twenty
    .end sparse-switch
    :start
    packed-switch p0, :packed
    sparse-switch p0, :sparse
    return p0
    :ten
    const/16 p0, 10
    return p0
    :twenty
    const/16 p0, 20
    return p0
.end method

# The handler takes no exception, and sees the destination as it was before the division.
# (0,) -> 4
# (20,) -> 5
.method static unchangedDestination(I)I
    .registers 3
    const-string v0, "four"
    const/16 v1, 100
    :try
    div-int v0, v1, p0
    return v0
    :end
    .catch Ljava/lang/ArithmeticException; {:try .. :end} :handler
    :handler
    invoke-virtual {v0}, Ljava/lang/String;->length()I
    move-result v0
    return v0
.end method

# (4,) -> "[1, -2, 3, 0]"
# (2,) raises java.lang.ArrayIndexOutOfBoundsException
.method static fill(I)Ljava/lang/String;
    .registers 1
    new-array p0, p0, [S
    fill-array-data p0, :data
    invoke-static {p0}, Ljava/util/Arrays;->toString([S)Ljava/lang/String;
    move-result-object p0
    return-object p0
    :data
    .array-data 2
        1s -2s 3s
    .end array-data
.end method

# (8,) -> 9
.method static filled(I)I
    .registers 2
    const/4 v0, 1
    filled-new-array {v0, p0}, [I
    move-result-object p0
    aget p0, p0, v0
    add-int/2addr p0, v0
    return p0
.end method

# () raises java.lang.NullPointerException: Attempt to read from null array
.method static nullArray()F
    .registers 1
    const/4 v0, 0
    aget v0, v0, v0
    return v0
.end method

# No handler covers the loop, since nothing in it can throw.
.method static spinLocked(Ljava/lang/Object;Ljava/lang/Object;)V
    .registers 2
    monitor-enter p0
    monitor-enter p1
    const/4 p0, 0
    :spin
    add-int/lit8 p0, p0, 1
    goto :spin
.end method
