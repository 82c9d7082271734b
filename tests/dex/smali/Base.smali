# The superclass of Linking.
.class public LBase;
.super Ljava/lang/Object;
.implements Ljava/util/function/Consumer;

.field size:I

.method constructor <init>()V
    .registers 2
    invoke-direct {p0}, Ljava/lang/Object;-><init>()V
    const/4 v0, 7
    iput v0, p0, LBase;->size:I
    return-void
.end method

.method public accept(Ljava/lang/Object;)V
    .registers 3
    iget v0, p0, LBase;->size:I
    add-int/lit8 v0, v0, 1
    iput v0, p0, LBase;->size:I
    return-void
.end method

.method size()I
    .registers 1
    iget p0, p0, LBase;->size:I
    return p0
.end method

.method name()Ljava/lang/String;
    .registers 1
    const-string p0, "base"
    return-object p0
.end method
