# Its superclass is missing.
.class public LOrphan;
.super Llibrary/Gone;
