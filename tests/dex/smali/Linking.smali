# References that ART resolves or checks more loosely than the JVM does.
.class public LLinking;
.super LBase;

# () -> 7
.method static inheritedConstructor()I
    .registers 1
    new-instance v0, LLinking;
    invoke-direct {v0}, LLinking;-><init>()V
    iget v0, v0, LBase;->size:I
    return v0
.end method

# () raises java.lang.NoSuchMethodError: 'void java.io.FileInputStream.<init>()'
.method static hollowStream()V
    .registers 1
    new-instance v0, Ljava/io/FileInputStream;
    invoke-direct {v0}, Ljava/io/FileInputStream;-><init>()V
    return-void
.end method

# The receiver is only a Base, which declares both members.
# (5,) -> 10
.method static membersOfTheDeclaringClass(I)I
    .registers 3
    new-instance v0, LBase;
    invoke-direct {v0}, LBase;-><init>()V
    iput p0, v0, LLinking;->size:I
    iget v1, v0, LLinking;->size:I
    invoke-virtual {v0}, LLinking;->size()I
    move-result v0
    add-int/2addr v0, v1
    return v0
.end method

.method name()Ljava/lang/String;
    .registers 1
    const-string p0, "linking"
    return-object p0
.end method

# () raises java.lang.VerifyError: Linking.overridden()V at offset 5: expected Linking in v0, but found Base
.method static overridden()V
    .registers 1
    new-instance v0, LBase;
    invoke-direct {v0}, LBase;-><init>()V
    invoke-virtual {v0}, LLinking;->name()Ljava/lang/String;
    return-void
.end method

# Iterable declares forEach, and a Path is no Collection.
# () -> 2
.method static interfaceThatDeclares()I
    .registers 2
    new-instance v0, Ljava/io/File;
    const-string v1, "a/b"
    invoke-direct {v0, v1}, Ljava/io/File;-><init>(Ljava/lang/String;)V
    invoke-virtual {v0}, Ljava/io/File;->toPath()Ljava/nio/file/Path;
    move-result-object v0
    new-instance v1, LBase;
    invoke-direct {v1}, LBase;-><init>()V
    invoke-interface {v0, v1}, Ljava/util/Collection;->forEach(Ljava/util/function/Consumer;)V
    iget v0, v1, LBase;->size:I
    add-int/lit8 v0, v0, -7
    return v0
.end method

# ("Orphan",) raises java.lang.ClassNotFoundException: Orphan
# ("[LOrphan;",) raises java.lang.ClassNotFoundException
# ("Misfit",) raises java.lang.ClassNotFoundException: Misfit
# ("Base",) -> None
.method static forName(Ljava/lang/String;)V
    .registers 1
    invoke-static {p0}, Ljava/lang/Class;->forName(Ljava/lang/String;)Ljava/lang/Class;
    return-void
.end method

# ("Orphan",) raises java.lang.ClassNotFoundException: Orphan
.method static loadClass(Ljava/lang/String;)V
    .registers 2
    invoke-static {}, Ljava/lang/ClassLoader;->getSystemClassLoader()Ljava/lang/ClassLoader;
    move-result-object v0
    invoke-virtual {v0, p0}, Ljava/lang/ClassLoader;->loadClass(Ljava/lang/String;)Ljava/lang/Class;
    return-void
.end method

# () raises java.lang.NoClassDefFoundError: library/Gone
.method static useOrphan()V
    .registers 1
    const-class v0, LOrphan;
    return-void
.end method
