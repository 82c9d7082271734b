"""Random bytecode with flow that javac never writes, but obfuscators and other languages do.

Any block may jump to any other, so loops have several entries. Handlers overlap, values stay on the operand stack
across jumps, and there is a subroutine. Each block spends one unit of fuel, and the method returns when that runs out.
"""

import struct
from random import Random

from support.assembler import ClassFile

_MNEMONICS = """
    aconst_null=01 iconst_1=04 bipush=10 ldc_w=13 iload=15 lload=16 dload=18 aload=19 iaload=2e istore=36
    lstore=37 dstore=39 astore=3a iastore=4f pop=57 dup=59 dup_x1=5a dup_x2=5b swap=5f iadd=60 ladd=61 dadd=63 isub=64
    imul=68 idiv=6c ishr=7a lshl=79 iand=7e ixor=82 iinc=84 i2l=85 i2d=87 l2i=88 d2i=8e i2b=91 lcmp=94 dcmpg=98 ifeq=99
    ifne=9a iflt=9b ifgt=9d if_icmpeq=9f if_icmplt=a1 if_icmpge=a2 if_acmpeq=a5 goto=a7 jsr=a8 ret=a9 tableswitch=aa
    return=b1 getstatic=b2 putstatic=b3 getfield=b4 putfield=b5 invokespecial=b7 invokestatic=b8 new=bb newarray=bc
    arraylength=be monitorenter=c2 monitorexit=c3 ifnull=c6"""
_OPCODES = dict(pair.split("=") for pair in _MNEMONICS.split())
_MEMBERS = {
    "phase": "I",
    "tick": "I",
    "intA": "[I",
    "kept": "LTangle;",
    "v": "I",
    "next": "LTangle;",
    "<init>": "(I)V",
    "check": "(I)I",
    "show": "(LTangle;)V",
    "drive": "(Ljava/lang/Class;)V",
}
# Local 0 is the fuel, and 12 holds the subroutine's return address.
_LOCALS = {"$i": [1, 1, 2, 3], "$l": [4], "$d": [6], "$a": [8, 9], "$o": [10, 11]}
_NEW = "new Tangle dup INT invokespecial <init>"
_INTS = [
    *["iload $i"] * 6,
    *["bipush $k", "getstatic tick", "iload 0", "aload $o getfield v", "aload $a arraylength", "lload $l l2i"],
    *["INT INT iadd", "INT INT isub", "INT INT ixor", "INT bipush 31 imul", "INT iconst_1 ishr", "INT i2b"],
    *["aload $a INDEX iaload", "INT invokestatic check", "INT getstatic phase bipush 3 isub idiv", "dload $d d2i"],
]
_INDEXES = ["INT bipush 3 iand", "iconst_1", "iload $i bipush 3 iand getstatic phase iadd", "iload 1"]
_STATEMENTS = [
    *["INT istore $i", "iinc $i 1", "iinc 1 1", "iinc $i 253", "iconst_1 istore 1", "jsr >subroutine"],
    *["lload $l iconst_1 lshl INT i2l ladd lstore $l", "dload $d INT i2d dadd dstore $d"],
    *["aload $a INDEX INT iastore", "aload $a INDEX INT dup_x2 iastore istore $i", "aload $a astore $a"],
    *["bipush 4 newarray 10 astore $a", f"{_NEW} astore $o", f"{_NEW} astore $o", "aload $o INT putfield v"],
    *["aload $o aload $o putfield next", "aload $o getfield next astore $o", "aload $o putstatic kept"],
    *["aload 10 aload 11 astore 10 astore 11", "aload $o dup monitorenter iinc $i 2 monitorexit"],
]
_ON_STACK = ["INT iadd", "dup istore $i", "INT swap istore $i", "INT dup_x1 ixor iadd"]
_BRANCHES = [
    *["INT INT if_icmplt", "iload 1 bipush 40 if_icmplt", "iload 1 aload $a arraylength if_icmpge", "aload $o ifnull"],
    *[
        "INT iconst_1 iand ifeq",
        "getstatic phase ifne",
        "getstatic phase bipush 2 if_icmpeq",
        "iload 0 bipush 3 iand ifne",
    ],
    *["aload $o aload $o if_acmpeq", "lload $l INT i2l lcmp iflt", "dload $d INT i2d dcmpg ifgt"],
]
_START = f"""getstatic tick istore 1 iload 0 istore 2 bipush 7 istore 3 iload 0 i2l lstore 4 iload 0 i2d dstore 6
    getstatic intA astore 8 bipush 4 newarray 10 astore 9 {_NEW.replace("INT", "iload 0")} astore 10
    {_NEW.replace("INT", "iload 1")} astore 11 iload 1 bipush 3 iand istore 1"""
_END = """iload 1 i2l invokestatic (J)V iload 2 i2l invokestatic (J)V iload 3 i2l invokestatic (J)V
    lload 4 invokestatic (J)V dload 6 invokestatic (D)V aload 9 invokestatic ([I)V
    aload 10 invokestatic show aload 11 invokestatic show return"""
_CAUGHT = [None, "java/lang/RuntimeException", "java/lang/ArithmeticException", "java/lang/IndexOutOfBoundsException"]


def name(seed):
    return f"Tangle{seed}"


def class_file(seed):
    """Return the class file of the program with this seed."""
    random, file = Random(seed), ClassFile(name(seed), "Tangle")
    count, depth = random.randint(3, 10), random.choice([0, 0, 1, 2])
    statements = random.sample(_STATEMENTS, 9) + _ON_STACK * bool(depth)

    def target():
        return f">b{random.randrange(count)}"

    text = [_START, "iload 0 " * depth, "getstatic tick bipush 3 iand ifeq", target()]
    for block in range(count):
        text += [f"b{block}: iinc 0 255 iload 0 iflt >end", *random.choices(statements, k=random.randint(0, 4))]
        if random.random() < 0.15:
            text += ["INT bipush 3 iand tableswitch", *(target() for _ in range(4))]
        else:
            text += [random.choice(_BRANCHES), target(), f"goto {target()}" * (random.random() < 0.2)]
    text += [f"b{count}: goto", target(), "end:", "i2l invokestatic (J)V " * depth, _END]
    text += ["subroutine: astore 12 iinc 2 5 iload 2 iload 3 ixor istore 3 ret 12"]
    catches = []
    for handler in range(random.randint(0, 3)):
        start, end = sorted(random.sample(range(count + 1), 2))
        catches.append((f"b{start}", f"b{end}", f"h{handler}", random.choice(_CAUGHT)))
        text += [f"h{handler}: pop iconst_1 istore 1", random.choice(["", "iinc 3 9", "aconst_null putstatic kept"])]
        text += ["iload 2 " * depth, "goto", target()]

    code, labels = _assemble(file, [*_expand(random, " ".join(text))])
    file.add_static("run", "(I)V", code, 13, [(*map(labels.get, places), caught) for *places, caught in catches])
    main, _ = _assemble(file, ["ldc_w", name(seed), "invokestatic", "drive", "return"])
    return bytes(file.add_static("main", "([Ljava/lang/String;)V", main))


def _expand(random, text, depth=0):
    for word in text.split():
        if word in ("INT", "INDEX"):
            choices = ["iload $i"] if depth > 2 and word == "INT" else _INTS if word == "INT" else _INDEXES
            yield from _expand(random, random.choice(choices), depth + 1)
        else:
            yield str(random.choice(_LOCALS.get(word, range(256)))) if word.startswith("$") else word


def _assemble(file, words):
    """Return the code and its labels. A switch names its default and then the targets of 0, 1 and 2."""
    code, labels, jumps = bytearray(), {}, []
    for word in words:
        if word in _OPCODES:
            start, switch_targets = len(code), 0
            code += bytes.fromhex(_OPCODES[word])
            code += bytes(-len(code) % 4 * (is_switch := word == "tableswitch"))
        elif word.endswith(":"):
            labels[word[:-1]] = len(code)
        elif word.startswith(">"):
            jumps.append((">i" if is_switch else ">h", len(code), start, word[1:]))
            switch_targets += is_switch
            code += bytes(4 if is_switch else 2) + struct.pack(">ii", 0, 2) * (switch_targets == 1)
        elif word.isdigit():
            code.append(int(word))
        elif word.startswith("("):
            code += file.member("Common", "note", word)
        else:
            code += file.member("Tangle", word, _MEMBERS[word]) if word in _MEMBERS else file.type(word)
    for format, place, start, label in jumps:
        struct.pack_into(format, code, place, labels[label] - start)
    return bytes(code), labels
