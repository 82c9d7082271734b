# What R8 does to constructors and casts, method handles, and classes that are absent.
.class public LObjects;
.super LParent;

.field value:I
.field static final NUMBER:J = -2L
.field static TEXT:Ljava/lang/String; = "text"
.field static TYPE:Ljava/lang/Class; = Ljava/lang/Void;

.method constructor <init>(I)V
    .registers 2
    iput p1, p0, LObjects;->value:I
    invoke-direct {p0}, Ljava/lang/Object;-><init>()V
    return-void
.end method

.method name()Ljava/lang/String;
    .registers 1
    invoke-super {p0}, LObjects;->name()Ljava/lang/String;
    move-result-object p0
    return-object p0
.end method

# (6,) -> 6
.method static skippedParent(I)I
    .registers 2
    new-instance v0, LObjects;
    invoke-direct {v0, p0}, LObjects;-><init>(I)V
    iget p0, v0, LObjects;->value:I
    return p0
.end method

# () -> "parent"
.method static inlinedConstructor()Ljava/lang/String;
    .registers 2
    new-instance v0, LObjects;
    move-object v1, v0
    invoke-direct {v0}, Ljava/lang/Object;-><init>()V
    invoke-virtual {v1}, LParent;->name()Ljava/lang/String;
    move-result-object v0
    return-object v0
.end method

# ("abc",) -> 3
# (1.5,) -> -1
# (None,) -> -1
.method static uncast(Ljava/lang/Object;)I
    .registers 2
    move-object v0, p0
    instance-of v0, v0, Ljava/lang/String;
    if-eqz v0, :other
    invoke-virtual {p0}, Ljava/lang/String;->length()I
    move-result v0
    return v0
    :other
    const/4 v0, -1
    return v0
.end method

# () -> "[-2, text, class java.lang.Void]"
.method static initialValues()Ljava/lang/String;
    .registers 3
    sget-wide v0, LObjects;->NUMBER:J
    invoke-static {v0, v1}, Ljava/lang/Long;->valueOf(J)Ljava/lang/Long;
    move-result-object v0
    sget-object v1, LObjects;->TEXT:Ljava/lang/String;
    sget-object v2, LObjects;->TYPE:Ljava/lang/Class;
    filled-new-array/range {v0 .. v2}, [Ljava/lang/Object;
    move-result-object v0
    invoke-static {v0}, Ljava/util/Arrays;->toString([Ljava/lang/Object;)Ljava/lang/String;
    move-result-object v0
    return-object v0
.end method

# (-4,) -> 4
.method static handles(I)J
    .registers 3
    const-method-handle v0, invoke-static@Ljava/lang/Math;->abs(I)I
    const-method-type v1, (I)J
    invoke-virtual {v0, v1}, Ljava/lang/invoke/MethodHandle;->asType(Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/MethodHandle;
    move-result-object v1
    invoke-polymorphic/range {v1 .. v2}, Ljava/lang/invoke/MethodHandle;->invokeExact([Ljava/lang/Object;)Ljava/lang/Object;, (I)J
    move-result-wide v0
    return-wide v0
.end method

.method static takeAbsent(Labsent/Base;)V
    .registers 1
    return-void
.end method

# Absent classes are passed, caught and allocated, and only allocating fails.
# (False,) -> 1
# (True,) raises java.lang.NoClassDefFoundError: absent/Derived
.method static absent(Z)I
    .registers 2
    const/4 v0, 0
    check-cast v0, Labsent/Derived;
    :try
    if-eqz p0, :pass
    new-instance v0, Labsent/Derived;
    invoke-direct {v0}, Labsent/Derived;-><init>()V
    :pass
    invoke-static {v0}, LObjects;->takeAbsent(Labsent/Base;)V
    :end
    .catch Labsent/Failure; {:try .. :end} :done
    :done
    const/4 v0, 1
    return v0
.end method

# A class that is absent cannot be used to disguise an object.
# ("text",) raises java.lang.NoClassDefFoundError: absent/Base
.method static disguise(Ljava/lang/String;)V
    .registers 1
    invoke-static {p0}, LObjects;->takeAbsent(Labsent/Base;)V
    return-void
.end method
