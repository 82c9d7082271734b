/* Calls every function of JNI, and reports what it sees through Functions.say. */

#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define JNI(name, ...) (*env)->name(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(type, name, ...) JNIEXPORT type Java_Functions_##name(JNIEnv *env, jclass cls, ##__VA_ARGS__)

/* The name in JNI, the C type, the descriptor, and a value. */
#define PRIMITIVES(X)                                                                                   \
    X(Boolean, jboolean, "Z", 1) X(Byte, jbyte, "B", -100) X(Char, jchar, "C", 0xfffe)                  \
    X(Short, jshort, "S", -30000) X(Int, jint, "I", -2000000000) X(Long, jlong, "J", -(1LL << 50))      \
    X(Float, jfloat, "F", 1.25f) X(Double, jdouble, "D", -2.5e100)

/* More integers and more floats than there are registers for. */
#define MANY "(ZBCSIJFDLjava/lang/Object;FDFDFDFD)"
#define MANY_VALUES(o) 1, -2, 0xfff3, -4, 5, (jlong)6 << 40, 7.5f, 8.5, o, 9.f, 10., 11.f, 12., 13.f, 14., 15.f, 16.
#define MANY_ARRAY(o)                                                                                              \
    (jvalue[]) {                                                                                                   \
        {.z = 1}, {.b = -2}, {.c = 0xfff3}, {.s = -4}, {.i = 5}, {.j = (jlong)6 << 40}, {.f = 7.5f}, {.d = 8.5},   \
            {.l = o}, {.f = 9}, {.d = 10}, {.f = 11}, {.d = 12}, {.f = 13}, {.d = 14}, {.f = 15}, {.d = 16}        \
    }

static JavaVM *java_vm;
static jclass functions;
static jmethodID say_method;

static void show(JNIEnv *env, const char *text, jobject object) {
    jstring string = JNI(NewStringUTF, text);
    JNI(CallStaticVoidMethod, functions, say_method, string, object);
    JNI(DeleteLocalRef, string);
}

#define SAY(...)                                    \
    do {                                            \
        char line[200];                             \
        snprintf(line, sizeof line, __VA_ARGS__);   \
        show(env, line, NULL);                      \
    } while (0)

static void show_thrown(JNIEnv *env, const char *text) {
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    show(env, text, thrown);
}

static jint registered_one(JNIEnv *env, jclass cls) { return 1; }
static jint registered_two(JNIEnv *env, jclass cls) { return 2; }

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    java_vm = vm;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_6) != JNI_OK) return JNI_ERR;
    functions = JNI(NewGlobalRef, JNI(FindClass, "Functions"));
    say_method = JNI(GetStaticMethodID, functions, "say", "(Ljava/lang/String;Ljava/lang/Object;)V");
    return JNI_VERSION_21;
}

NATIVE(void, classes, jbyteArray bytes, jobject loader) {
    JavaVM *vm;
    jint status = JNI(GetJavaVM, &vm);
    SAY("version %x, VM %d %d", JNI(GetVersion), status, vm == java_vm);
    jclass string = JNI(FindClass, "java/lang/String"), sequence = JNI(FindClass, "java/lang/CharSequence");
    show(env, "array", JNI(FindClass, "[[I"));
    show(env, "superclass", JNI(GetSuperclass, string));
    show(env, "of an interface", JNI(GetSuperclass, sequence));
    show(env, "module", JNI(GetModule, string));
    show(env, "class", JNI(GetObjectClass, bytes));
    SAY("assignable %d %d", JNI(IsAssignableFrom, string, sequence), JNI(IsAssignableFrom, sequence, string));
    SAY("instance %d %d", JNI(IsInstanceOf, bytes, string), JNI(IsInstanceOf, NULL, string));
    SAY("virtual %d %d", JNI(IsVirtualThread, loader), JNI(IsVirtualThread, NULL));
    JNI(FindClass, "no/Such");
    show_thrown(env, "missing");
    JNI(FindClass, "java.lang.String");
    show_thrown(env, "dotted");
    JNI(AllocObject, sequence);
    show_thrown(env, "abstract");

    jbyte *contents = JNI(GetByteArrayElements, bytes, NULL);
    show(env, "defined", JNI(DefineClass, "Functions$Defined", loader, contents, JNI(GetArrayLength, bytes)));
    JNI(ReleaseByteArrayElements, bytes, contents, JNI_ABORT);
}

NATIVE(void, members, jclass derived) {
    jmethodID method = JNI(GetMethodID, derived, "hashCode", "()I"), constructor = JNI(GetMethodID, derived, "<init>", MANY "V");
    jfieldID field = JNI(GetFieldID, derived, "fieldInt", "I");
    jobject reflected = JNI(ToReflectedMethod, derived, method, JNI_FALSE);
    show(env, "method", reflected);
    show(env, "constructor", JNI(ToReflectedMethod, derived, constructor, JNI_FALSE));
    SAY("back %d", JNI(FromReflectedMethod, reflected) == method);
    reflected = JNI(ToReflectedField, derived, field, JNI_FALSE);
    show(env, "field", reflected);
    SAY("back %d", JNI(FromReflectedField, reflected) == field);
    JNI(GetStaticMethodID, derived, "hashCode", "()I");
    show_thrown(env, "not static");
    JNI(GetMethodID, derived, "<init>", "(I)V");
    show_thrown(env, "no constructor");
    JNI(GetFieldID, derived, "fieldInt", "J");
    show_thrown(env, "no field");
}

#define WITH_LIST(type, name, call)                                                      \
    static type name(JNIEnv *env, jobject object, jclass cls, jmethodID method, ...) {   \
        va_list list;                                                                    \
        va_start(list, method);                                                          \
        type result = call;                                                              \
        va_end(list);                                                                    \
        return result;                                                                   \
    }
#define LIST_CALLS(T, type, ...)                                                               \
    WITH_LIST(type, virtual##T, JNI(Call##T##MethodV, object, method, list))                   \
    WITH_LIST(type, exact##T, JNI(CallNonvirtual##T##MethodV, object, cls, method, list))      \
    WITH_LIST(type, static##T, JNI(CallStatic##T##MethodV, cls, method, list))
PRIMITIVES(LIST_CALLS)
LIST_CALLS(Object, jobject)
WITH_LIST(int, virtualVoid, (JNI(CallVoidMethodV, object, method, list), 0))
WITH_LIST(int, exactVoid, (JNI(CallNonvirtualVoidMethodV, object, cls, method, list), 0))
WITH_LIST(int, staticVoid, (JNI(CallStaticVoidMethodV, cls, method, list), 0))
WITH_LIST(jobject, construct, JNI(NewObjectV, cls, method, list))

#define CALLS(T, descriptor, SHOW)                                                             \
    method = JNI(GetMethodID, base, "get" #T, MANY descriptor);                                \
    SHOW(JNI(Call##T##Method, object, method, MANY_VALUES(text)));                             \
    SHOW(virtual##T(env, object, base, method, MANY_VALUES(text)));                            \
    SHOW(JNI(Call##T##MethodA, object, method, MANY_ARRAY(text)));                             \
    SHOW(JNI(CallNonvirtual##T##Method, object, base, method, MANY_VALUES(text)));             \
    SHOW(exact##T(env, object, base, method, MANY_VALUES(text)));                              \
    SHOW(JNI(CallNonvirtual##T##MethodA, object, base, method, MANY_ARRAY(text)));             \
    method = JNI(GetStaticMethodID, base, "static" #T, MANY descriptor);                       \
    SHOW(JNI(CallStatic##T##Method, base, method, MANY_VALUES(text)));                         \
    SHOW(static##T(env, object, base, method, MANY_VALUES(text)));                             \
    SHOW(JNI(CallStatic##T##MethodA, base, method, MANY_ARRAY(text)));
#define SHOW_NUMBER(value) SAY("= %.17g", (double)(value))
#define SHOW_OBJECT(value) show(env, "=", value)
#define SHOW_NOTHING(value) value
#define PRIMITIVE_CALLS(T, type, descriptor, value) CALLS(T, descriptor, SHOW_NUMBER)

NATIVE(void, calls, jclass base, jclass derived, jstring text) {
    JNI(EnsureLocalCapacity, 100);
    jmethodID method = JNI(GetMethodID, derived, "<init>", MANY "V");
    jobject object = JNI(NewObject, derived, method, MANY_VALUES(text));
    SHOW_OBJECT(construct(env, NULL, derived, method, MANY_VALUES(NULL)));
    SHOW_OBJECT(JNI(NewObjectA, derived, method, MANY_ARRAY(base)));
    SHOW_OBJECT(JNI(AllocObject, derived));
    PRIMITIVES(PRIMITIVE_CALLS)
    CALLS(Object, "Ljava/lang/Object;", SHOW_OBJECT)
    CALLS(Void, "V", SHOW_NOTHING)
    method = JNI(GetMethodID, JNI(FindClass, "java/lang/CharSequence"), "length", "()I");
    SHOW_NUMBER(JNI(CallIntMethod, text, method));
}

#define FIELDS(T, descriptor, value, SHOW)                               \
    field = JNI(GetFieldID, owner, "field" #T, descriptor);              \
    JNI(Set##T##Field, object, field, value);                            \
    SHOW(JNI(Get##T##Field, object, field));                             \
    field = JNI(GetStaticFieldID, owner, "shared" #T, descriptor);       \
    JNI(SetStatic##T##Field, owner, field, value);                       \
    SHOW(JNI(GetStatic##T##Field, owner, field));
#define PRIMITIVE_FIELDS(T, type, descriptor, value) FIELDS(T, descriptor, value, SHOW_NUMBER)

NATIVE(void, fields, jobject object) {
    jclass owner = JNI(GetObjectClass, object);
    jfieldID field;
    PRIMITIVES(PRIMITIVE_FIELDS)
    FIELDS(Object, "Ljava/lang/Object;", JNI(NewStringUTF, "young"), SHOW_OBJECT)
}

NATIVE(void, strings, jstring string) {
    jsize length = JNI(GetStringLength, string);
    SAY("length %d %d %d", length, JNI(GetStringUTFLength, string), (int)JNI(GetStringUTFLengthAsLong, string));
    const char *bytes = JNI(GetStringUTFChars, string, NULL);
    for (const char *at = bytes; *at; at++) SAY("%02x", *at & 0xff);
    show(env, "from UTF-8", JNI(NewStringUTF, bytes));
    JNI(ReleaseStringUTFChars, string, bytes);
    const jchar *units = JNI(GetStringChars, string, NULL);
    show(env, "from UTF-16", JNI(NewString, units, length));
    JNI(ReleaseStringChars, string, units);

    jchar copy[16];
    units = JNI(GetStringCritical, string, NULL);
    memcpy(copy, units, length * sizeof(jchar));
    JNI(ReleaseStringCritical, string, units);
    show(env, "critical", JNI(NewString, copy, length));
    char region[16] = "###############";
    JNI(GetStringRegion, string, 1, 2, copy);
    JNI(GetStringUTFRegion, string, 1, 2, region);
    show(env, region, JNI(NewString, copy, 2));
    JNI(GetStringRegion, string, length, 1, copy);
    show_thrown(env, "past the end");
    JNI(GetStringUTFRegion, string, -1, 1, region);
    show_thrown(env, "before the start");
}

#define ARRAYS(T, type, descriptor, value)                                \
    {                                                                     \
        type##Array array = JNI(New##T##Array, 5);                        \
        type region[2] = {value, value};                                  \
        jboolean is_copy = 0;                                             \
        JNI(Set##T##ArrayRegion, array, 3, 2, region);                    \
        JNI(Get##T##ArrayRegion, array, 2, 2, region);                    \
        type *elements = JNI(Get##T##ArrayElements, array, &is_copy);     \
        SAY("%g %g %d", (double)region[0], (double)region[1], is_copy);   \
        elements[0] = value;                                              \
        JNI(Release##T##ArrayElements, array, elements, JNI_COMMIT);      \
        elements[1] = value;                                              \
        JNI(Release##T##ArrayElements, array, elements, JNI_ABORT);       \
        elements = JNI(Get##T##ArrayElements, array, NULL);               \
        elements[4] = 0;                                                  \
        JNI(Release##T##ArrayElements, array, elements, 0);               \
        show(env, #T, array);                                             \
        JNI(Get##T##ArrayRegion, array, 4, 2, region);                    \
        show_thrown(env, "past the end");                                 \
        JNI(Set##T##ArrayRegion, array, 0, -1, region);                   \
        show_thrown(env, "negative");                                     \
    }

NATIVE(void, arrays, jstring text) {
    JNI(EnsureLocalCapacity, 100);
    PRIMITIVES(ARRAYS)
    jobjectArray array = JNI(NewObjectArray, 3, JNI(GetObjectClass, text), text);
    JNI(SetObjectArrayElement, array, 1, NULL);
    show(env, "objects", array);
    show(env, "element", JNI(GetObjectArrayElement, array, 2));
    JNI(GetObjectArrayElement, array, 3);
    show_thrown(env, "past the end");
    JNI(SetObjectArrayElement, array, 0, cls);
    show_thrown(env, "wrong class");
    JNI(NewIntArray, -1);
    show_thrown(env, "negative");
}

/* `from` and `to` may be one array. It writes although it releases with JNI_ABORT, as some libraries do. */
NATIVE(void, shift, jbyteArray from, jbyteArray to, jint count) {
    jbyte *source = JNI(GetPrimitiveArrayCritical, from, NULL), *target = JNI(GetPrimitiveArrayCritical, to, NULL);
    for (int i = 0; i < count; i++) target[i + 1] = source[i] + 1;
    JNI(ReleasePrimitiveArrayCritical, to, target, JNI_ABORT);
    JNI(ReleasePrimitiveArrayCritical, from, source, 0);
}

NATIVE(void, buffers, jobject direct, jobject heap) {
    static char memory[] = "in C";
    show(env, "made", JNI(NewDirectByteBuffer, memory, 4));
    jint first = *(jint *)JNI(GetDirectBufferAddress, direct);
    SAY("direct %d %d", first, (int)JNI(GetDirectBufferCapacity, direct));
    SAY("heap %d %d", JNI(GetDirectBufferAddress, heap) == NULL, (int)JNI(GetDirectBufferCapacity, heap));
}

NATIVE(void, references, jobject argument) {
    jmethodID collect = JNI(GetStaticMethodID, JNI(FindClass, "java/lang/System"), "gc", "()V");
    jobject local = JNI(NewStringUTF, "kept"), doomed = JNI(NewStringUTF, "doomed");
    jobject global = JNI(NewGlobalRef, local), weak = JNI(NewWeakGlobalRef, local), dead = JNI(NewWeakGlobalRef, doomed);
    SAY("kinds %d %d %d %d %d", JNI(GetObjectRefType, NULL), JNI(GetObjectRefType, argument), JNI(GetObjectRefType, local),
        JNI(GetObjectRefType, global), JNI(GetObjectRefType, weak));
    JNI(DeleteLocalRef, local);
    JNI(DeleteLocalRef, doomed);
    SAY("pushed %d", JNI(PushLocalFrame, 1100));
    jobject first = JNI(NewStringUTF, "first of many");
    for (int i = 0; i < 1000; i++) JNI(NewLocalRef, argument);
    JNI(CallStaticVoidMethod, JNI(FindClass, "java/lang/System"), collect);
    show(env, "popped", JNI(PopLocalFrame, first));
    SAY("same %d %d", JNI(IsSameObject, weak, global), JNI(IsSameObject, argument, global));
    SAY("dead %d %d", JNI(IsSameObject, dead, NULL), JNI(NewLocalRef, dead) == NULL);
    show(env, "weak", weak);
    show(env, "argument", argument);
    JNI(DeleteGlobalRef, global);
    JNI(DeleteWeakGlobalRef, weak);
    JNI(DeleteWeakGlobalRef, dead);
}

NATIVE(void, exceptions, jthrowable given) {
    jclass state = JNI(FindClass, "java/lang/IllegalStateException");
    jint status = JNI(ThrowNew, state, "caf\xc3\xa9");
    jboolean is_pending = JNI(ExceptionCheck);
    show_thrown(env, "new");
    SAY("%d %d %d", status, is_pending, JNI(ExceptionCheck));
    JNI(ThrowNew, state, NULL);
    JNI(ExceptionDescribe);
    show_thrown(env, "described");
    JNI(CallStaticIntMethod, cls, JNI(GetStaticMethodID, cls, "divide", "(I)I"), 0);
    show_thrown(env, "from Java");
    JNI(Throw, given);
}

NATIVE(void, fatal) { JNI(FatalError, "beyond repair"); }

NATIVE(void, monitors, jobject object) {
    jclass thread = JNI(FindClass, "java/lang/Thread");
    jmethodID holds = JNI(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z");
    SAY("enter %d", JNI(MonitorEnter, object));
    SAY("holds %d", JNI(CallStaticBooleanMethod, thread, holds, object));
    SAY("exit %d", JNI(MonitorExit, object));
    jint status = JNI(MonitorExit, object);
    jobject thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    show(env, status < 0 ? "failed" : "succeeded", JNI(GetObjectClass, thrown));
}

NATIVE(void, bind, jclass owner, jint which) {
    JNINativeMethod method = {"which", "()I", which == 1 ? registered_one : registered_two};
    if (which == 3) method.name = "notNative";
    which ? JNI(RegisterNatives, owner, &method, 1) : JNI(UnregisterNatives, owner);
}

static void *attached(void *lock) {
    JNIEnv *env, *again;
    jint before = (*java_vm)->GetEnv(java_vm, (void **)&env, JNI_VERSION_1_6);
    JavaVMAttachArgs arguments = {JNI_VERSION_1_6, "from C", NULL};
    (*java_vm)->AttachCurrentThread(java_vm, (void **)&env, &arguments);
    (*java_vm)->AttachCurrentThreadAsDaemon(java_vm, (void **)&again, NULL);
    SAY("before %d, same %d", before, env == again);
    jmethodID describe = JNI(GetStaticMethodID, JNI(FindClass, "Functions"), "describeThread", "()V");
    JNI(CallStaticVoidMethod, functions, describe);
    JNI(MonitorEnter, lock);
    (*java_vm)->DetachCurrentThread(java_vm);

    (*java_vm)->AttachCurrentThreadAsDaemon(java_vm, (void **)&env, NULL);
    JNI(CallStaticVoidMethod, functions, describe);
    (*java_vm)->DetachCurrentThread(java_vm);
    return NULL;
}

NATIVE(void, threads, jobject lock) {
    pthread_t thread;
    void *other;
    jobject global = JNI(NewGlobalRef, lock);
    pthread_create(&thread, NULL, attached, global);
    pthread_join(thread, NULL);
    JNI(DeleteGlobalRef, global);
    SAY("detach in a native %d", (*java_vm)->DetachCurrentThread(java_vm));
    SAY("unknown version %d", (*java_vm)->GetEnv(java_vm, &other, 0x7f0000));
}

/* Natives of many shapes, which get hot. */

#define ECHO(T, type, ...) NATIVE(type, echo##T, type value) { return value; }
PRIMITIVES(ECHO)
ECHO(Object, jobject)

NATIVE(jint, dirtyBoolean, jint bits) { return bits; }
NATIVE(jint, dirtyByte, jint bits) { return bits; }
NATIVE(jint, over__I, jint value) { return 1; }
NATIVE(jint, over___3Ljava_lang_String_2, jobject value) { return 2; }
NATIVE(jint, odd_1name_000e9) { return 3; }

NATIVE(jdouble, many, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jfloat f, jdouble d, jobject o, jfloat f2,
       jdouble d2, jfloat f3, jdouble d3, jfloat f4, jdouble d4, jfloat f5, jdouble d5) {
    double length = o ? JNI(GetStringLength, o) : -1;
    return z + 2. * b + 3. * c + 4. * s + 5. * i + 6. * j + 7. * f + 8 * d + 9 * length + 10. * f2 + 11 * d2 + 12. * f3 +
           13 * d3 + 14. * f4 + 15 * d4 + 16. * f5 + 17 * d5;
}

NATIVE(jint, viaC, jint value) {
    jclass local = JNI(NewLocalRef, cls);
    jint quotient = JNI(CallStaticIntMethod, local, JNI(GetStaticMethodID, cls, "divide", "(I)I"), value);
    return JNI(ExceptionCheck) ? 0 : quotient + JNI(IsSameObject, local, cls);
}

JNIEXPORT jobject Java_Functions_locked(JNIEnv *env, jobject self, jobject argument, jint number) {
    JNI(CallVoidMethod, self, JNI(GetMethodID, functions, "whileLocked", "(I)V"), number);
    return argument;
}

NATIVE(jint, recurse, jint depth) {
    return JNI(CallStaticIntMethod, cls, JNI(GetStaticMethodID, cls, "recurse", "(I)I"), depth + 1);
}
