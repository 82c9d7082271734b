# Some of its members mention classes that are missing.
.class public LPartial;
.super Ljava/lang/Object;

.field public static canvas:Landroid/graphics/Canvas;
.field public static size:I = 3

.method public constructor <init>()V
    .registers 1
    invoke-direct {p0}, Ljava/lang/Object;-><init>()V
    return-void
.end method

.method public constructor <init>(Landroid/graphics/Canvas;)V
    .registers 2
    invoke-direct {p0}, Ljava/lang/Object;-><init>()V
    return-void
.end method

.method public static draw(Landroid/graphics/Canvas;)V
    .registers 1
    return-void
.end method

.method public static draw(I)I
    .registers 1
    .annotation system Ldalvik/annotation/Throws;
        value = { Landroid/os/RemoteException;, Ljava/io/IOException; }
    .end annotation
    return p0
.end method

.method public static canvas()Landroid/graphics/Canvas;
    .registers 1
    const/4 v0, 0
    return-object v0
.end method
