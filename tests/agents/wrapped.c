/* The natives of Wraps.java, under the names that they have before an agent renames them. */
#include <jni.h>

JNIEXPORT jint JNICALL Java_Wraps_twice(JNIEnv *env, jclass class, jint value) { return 2 * value; }

JNIEXPORT jint JNICALL Java_Sided0_side(JNIEnv *env, jclass class) { return 4; }

static jint thrice(JNIEnv *env, jclass class, jint value) { return 3 * value; }

JNIEXPORT void JNICALL Java_Wraps_register(JNIEnv *env, jclass class) {
    JNINativeMethod method = {"thrice", "(I)I", (void *)thrice};
    (*env)->RegisterNatives(env, class, &method, 1);
}
