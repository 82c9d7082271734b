/* The C side of NativeCalls.java. */

#include <jni.h>

JNIEXPORT void Java_NativeCalls_empty(JNIEnv *env, jclass cls) {}

JNIEXPORT jint Java_NativeCalls_callBack(JNIEnv *env, jobject self, jint times) {
    jmethodID next = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, self), "next", "(I)I");
    jint value = 0;
    for (int i = 0; i < times && !(*env)->ExceptionCheck(env); i++) value = (*env)->CallIntMethod(env, self, next, value);
    return value;
}
