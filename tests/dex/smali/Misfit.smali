# Its superclass is final.
.class public LMisfit;
.super Ljava/lang/String;
