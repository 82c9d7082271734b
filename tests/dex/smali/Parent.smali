# The superclass whose constructor Objects skips.
.class public LParent;
.super Ljava/lang/Object;

.method name()Ljava/lang/String;
    .registers 1
    const-string p0, "parent"
    return-object p0
.end method
