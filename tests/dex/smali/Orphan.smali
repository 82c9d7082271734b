# Its superclass is missing.
.class public LOrphan;
.super Landroid/view/View;
