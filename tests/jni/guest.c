/* Stays in C, calls back from threads of its own, keeps state in globals, and breaks rules. */

#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define JNI(name, ...) (*env)->name(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(type, name, ...) JNIEXPORT type Java_Guest_##name(JNIEnv *env, jclass cls, ##__VA_ARGS__)

static JavaVM *java_vm;
static jmethodID run;
static int count;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    java_vm = vm;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6);
    run = JNI(GetMethodID, JNI(FindClass, "java/lang/Runnable"), "run", "()V");
    /* Only the library's own loader has this class. */
    JNI(FindClass, "Guest");
    return getenv("GUEST_WANTS_THE_FUTURE") ? 0x7f0000 : JNI_VERSION_1_8;
}

JNIEXPORT void JNI_OnUnload(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6);
    jclass system = JNI(FindClass, "java/lang/System");
    const char *descriptor = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;";
    jstring name = JNI(NewStringUTF, "unloaded");
    JNI(CallStaticObjectMethod, system, JNI(GetStaticMethodID, system, "setProperty", descriptor), name, name);
}

NATIVE(jint, count) { return ++count; }
NATIVE(jint, twice, jint value) { return 2 * value; }
NATIVE(jint, thrice, jint value) { return 3 * value; }

#ifdef NEEDS_LIBJVM
NATIVE(jboolean, findsOwnVm) {
    JavaVM *vm;
    jsize found;
    return JNI_GetCreatedJavaVMs(&vm, 1, &found) == JNI_OK && found == 1 && vm == java_vm;
}
#endif

/* Writes a byte to one descriptor, and waits for one from the other. */
static void meet(int tell, int await) {
    char byte = 0;
    if (write(tell, &byte, 1) != 1 || read(await, &byte, 1) != 1) abort();
}

NATIVE(void, stay, jintArray array, jint tell, jint await) {
    jint *elements = JNI(GetPrimitiveArrayCritical, array, NULL);
    meet(tell, await);
    elements[0] = 42;
    JNI(ReleasePrimitiveArrayCritical, array, elements, 0);
}

NATIVE(void, repeat, jobject task, jint times, jboolean swallows) {
    for (int i = 0; i < times && !JNI(ExceptionCheck); i++) {
        JNI(CallVoidMethod, task, run);
        if (swallows) JNI(ExceptionClear);
    }
}

enum Ending { DETACH, JUST_EXIT, DETACH_IN_DESTRUCTOR, OUTLIVE };

struct Errand {
    jobject task;
    enum Ending ending;
    int tell, await;
};

static void detach(void *env) { (*java_vm)->DetachCurrentThread(java_vm); }

static void *run_errand(void *argument) {
    struct Errand errand = *(struct Errand *)argument;
    free(argument);
    JNIEnv *env;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "errand", NULL};
    (*java_vm)->AttachCurrentThread(java_vm, (void **)&env, &arguments);
    JNI(CallVoidMethod, errand.task, run);
    pthread_key_t key;
    if (errand.ending == DETACH) detach(env);
    if (errand.ending == DETACH_IN_DESTRUCTOR && pthread_key_create(&key, detach) == 0) pthread_setspecific(key, env);
    if (errand.ending == OUTLIVE) {
        meet(errand.tell, errand.await);
        JNI(CallVoidMethod, errand.task, run);
        signed char report[3] = {JNI(IsInstanceOf, JNI(ExceptionOccurred), JNI(GetObjectClass, errand.task)) == JNI_FALSE};
        report[1] = (*java_vm)->DetachCurrentThread(java_vm);
        report[2] = (*java_vm)->AttachCurrentThread(java_vm, (void **)&env, NULL);
        if (write(errand.tell, report, sizeof report) < 0) abort();
    }
    return NULL;
}

NATIVE(void, onThread, jobject task, jint ending, jint tell, jint await) {
    pthread_t thread;
    struct Errand *errand = malloc(sizeof *errand);
    *errand = (struct Errand){JNI(NewGlobalRef, task), ending, tell, await};
    pthread_create(&thread, NULL, run_errand, errand);
    ending == OUTLIVE ? pthread_detach(thread) : pthread_join(thread, NULL);
}

static void *use_env(void *argument) {
    JNIEnv *env = argument;
    return JNI(FindClass, "Guest");
}

NATIVE(void, misuse, jstring which, jobject object) {
    static jobject kept;
    const char *name = JNI(GetStringUTFChars, which, NULL);
#define CASE(text) if (strcmp(name, text) == 0)
    CASE("keep") kept = object;
    CASE("kept argument") JNI(GetObjectClass, kept);
    CASE("deleted local") {
        jobject local = JNI(NewLocalRef, object);
        JNI(DeleteLocalRef, local);
        JNI(GetObjectClass, local);
    }
    CASE("deleted global") {
        jobject global = JNI(NewGlobalRef, object);
        JNI(DeleteGlobalRef, global);
        JNI(DeleteGlobalRef, global);
    }
    CASE("kind of reference") JNI(DeleteGlobalRef, JNI(NewLocalRef, object));
    CASE("no class") JNI(GetMethodID, which, "length", "()I");
    CASE("no array") JNI(GetArrayLength, which);
    CASE("no ID") JNI(CallVoidMethod, object, (jmethodID)&kept);
    CASE("receiver") JNI(CallVoidMethodA, which, run, NULL);
    CASE("argument") JNI(CallStaticVoidMethod, cls, JNI(GetStaticMethodID, cls, "load", "(Ljava/lang/String;)V"), cls);
    CASE("field type") JNI(GetStaticLongField, cls, JNI(GetStaticFieldID, cls, "turns", "I"));
    CASE("foreign memory") JNI(ReleaseStringUTFChars, which, "not a copy");
    CASE("pending") {
        JNI(ThrowNew, JNI(FindClass, "java/lang/Error"), "first");
        JNI(FindClass, "java/lang/String");
    }
    CASE("critical") {
        void *elements = JNI(GetPrimitiveArrayCritical, object, NULL);
        JNI(GetArrayLength, object);
        JNI(ReleasePrimitiveArrayCritical, object, elements, 0);
    }
    CASE("thread") {
        pthread_t thread;
        pthread_create(&thread, NULL, use_env, env);
        pthread_join(thread, NULL);
    }
    JNI(ReleaseStringUTFChars, which, name);
}
