//! Hand-assembled methods: the code that they become, and the reasons for which they are refused.

use bytecode::{Bytes, ClassError, Code};

use crate::support::Library;

const STATIC: u16 = 0x8;
const SYNCHRONIZED: u16 = 0x20;

/// A class `T` with one method `m`. Pool entry 4 is `Object`, and 9 is its `hashCode`.
fn class(major: u16, access: u16, descriptor: &str, code: &[u8], catches: &[[u16; 3]]) -> Bytes {
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<u8>>();
    let text = |text: &str| [&[1], &*words(&[text.len() as u16]), text.as_bytes()].concat();
    let rows: Vec<u8> = catches.iter().flat_map(|&[start, end, target]| words(&[start, end, target, 0])).collect();
    let body = [&*words(&[8, 8, 0, code.len() as u16]), code, &words(&[catches.len() as u16]), &rows, &[0, 0]].concat();
    let parts = [
        words(&[0xcafe, 0xbabe, 0, major, 13]),
        [text("T"), vec![7, 0, 1], text("java/lang/Object"), vec![7, 0, 3], text("m"), text(descriptor)].concat(),
        [text("Code"), text("hashCode"), vec![10, 0, 4, 0, 11], text("()I"), vec![12, 0, 8, 0, 10], text("")].concat(),
        words(&[0x21, 2, 4, 0, 0, 1, access, 5, 6, 1, 7, 0, body.len() as u16]),
        body,
        words(&[0]),
    ];
    Bytes::new(parts.concat())
}

fn translate(access: u16, descriptor: &str, code: &[u8], catches: &[[u16; 3]]) -> Code {
    Library::open().link(class(49, access, descriptor, code, catches)).unwrap().remove(0)
}

fn text(code: &Code) -> String {
    (0..code.ops.len() as u32).map(|pc| code.describe(pc)).collect::<Vec<_>>().join("; ")
}

#[test]
fn stack_traffic_disappears() {
    let cases: [(&str, &[u8], &str); 6] = [
        // a = a + b; return a
        ("(II)I", &[26, 27, 96, 59, 26, 172], "r0 = add.int r0, r1; return r0"),
        // return 3 * b
        ("(JI)I", &[6, 28, 104, 172], "r2 = mul.int r1, 3; return r2"),
        // return a++
        ("(I)I", &[26, 132, 0, 1, 172], "r1 = r0; r0 = add.int r0, 1; return r1"),
        // return 1L < a
        (
            "(J)Z",
            &[10, 30, 148, 156, 0, 7, 4, 167, 0, 4, 3, 172],
            "if-le.long r0, 1 goto 11; r1 = 1; return r1; r1 = 0; return r1",
        ),
        // An int leaves a boolean method as its lowest bit.
        ("(I)Z", &[26, 172], "r1 = and.int r0, 1; return r1"),
        // Dead code follows the return.
        ("()V", &[177, 3, 172], "return"),
    ];
    for (descriptor, code, expected) in cases {
        assert_eq!(text(&translate(STATIC, descriptor, code, &[])), expected);
    }
}

#[test]
fn a_swap_survives_a_jump() {
    // -a, -b, swap, goto, isub
    let code = translate(STATIC, "(II)I", &[26, 116, 27, 116, 95, 167, 0, 3, 100, 172], &[]);
    let expected = "r2 = neg.int r0; r3 = neg.int r1; r4 = r2; r2 = r3; r3 = r4; r2 = sub.int r2, r3; return r2";
    assert_eq!(text(&code), expected);
}

#[test]
fn a_synchronized_method_unlocks_on_every_exit() {
    let code = translate(SYNCHRONIZED, "()I", &[42, 182, 0, 9, 172], &[]);
    let call = "r2 = invoke-virtual java.lang.Object.hashCode()I (r0)";
    let expected = format!("r1 = r0; monitor-enter r1; {call}; monitor-exit r1; return r2; monitor-exit r1; throw r2");
    assert_eq!(text(&code), expected);
    let [handler] = code.handlers[..] else { panic!("{code}") };
    assert!(code.only_unlocks(&handler));
    assert_eq!(handler.start..handler.end, 2..4);
}

#[test]
fn a_subroutine_is_copied_for_each_caller() {
    // jsr; jsr; return a; then the subroutine a += 5
    let code = translate(STATIC, "(I)I", &[168, 0, 8, 168, 0, 5, 26, 172, 76, 132, 0, 5, 169, 1], &[]);
    assert_eq!(text(&code).matches("r0 = add.int r0, 5").count(), 2, "{code}");
}

#[test]
fn a_subroutine_may_be_left_by_an_exception_and_entered_again() {
    // The subroutine at 4 calls hashCode, and the handler at 12 starts over.
    let code = [168, 0, 4, 177, 76, 42, 182, 0, 9, 87, 169, 1, 87, 167, 255, 243];
    assert_eq!(text(&translate(0, "()V", &code, &[[5, 10, 12]])).matches("hashCode").count(), 1);
}

#[test]
fn unsound_code_is_refused_with_its_place_and_cause() {
    let cases: [(&str, &[u8], &str); 9] = [
        ("()I", &[1, 172], "at offset 1: expected int on the stack, but found null"),
        ("()V", &[87, 177], "at offset 0: the operand stack underflows"),
        ("(J)V", &[30, 87, 177], "at offset 1: expected a whole value, but found half of a long or double"),
        ("(J)J", &[3, 60, 30, 173], "at offset 2: expected long in local 0, but found no usable value"),
        ("([I)V", &[42, 3, 50, 177], "at offset 2: expected Object[] on the stack, but found int[]"),
        ("()I", &[187, 0, 4, 182, 0, 9, 172], "but found the uninitialized object from offset 0"),
        ("([I)LT;", &[42, 176], "at offset 1: expected T on the stack, but found int[]"),
        ("()V", &[0], "control falls off the end of the code"),
        ("()V", &[167, 0, 1], "the jump at offset 0 does not lead to an instruction"),
    ];
    let mut library = Library::open();
    for ((descriptor, code, cause), major) in cases.iter().flat_map(|case| [(case, 49), (case, 69)]) {
        let Err(ClassError::Verify(message)) = library.link(class(major, STATIC, descriptor, code, &[])) else {
            panic!("version {major} did not report: {cause}");
        };
        assert!(message.starts_with(&format!("T.m{descriptor}")) && message.ends_with(cause), "{message}");
    }
}

#[test]
fn only_version_50_falls_back_to_inference() {
    let mut library = Library::open();
    let mut link = |major| library.link(class(major, STATIC, "()V", &[167, 0, 3, 177], &[])).err();
    assert_eq!(link(50), None);
    assert_eq!(link(51).unwrap().to_string(), "T.m()V at offset 0: the stack map has no frame for offset 3");
    assert!(matches!(link(70), Some(ClassError::UnsupportedVersion(message)) if message.contains("Java 26")));
}

#[test]
fn classes_are_loaded_only_to_decide_an_assignment() {
    let mut library = Library::open();
    let mut asked = |descriptor| {
        library.link(class(69, STATIC, descriptor, &[42, 176], &[])).unwrap();
        std::mem::take(&mut library.asked)
    };
    assert!(asked("(LAbsent;)LAbsent;").is_empty());
    assert!(asked("([LAbsent;)[Ljava/lang/Object;").is_empty());
    assert_eq!(asked("(LAbsent;)Ljava/util/List;"), ["java/util/List"]);
}

#[test]
fn random_stack_code_with_subroutines_keeps_the_invariant() {
    let mut library = Library::open();
    let mut state = 1u64;
    let mut accepted = 0;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    // Every piece is three bytes, so that a random jump lands on an instruction.
    const PLAIN: [u8; 22] = [1, 3, 9, 26, 32, 43, 26, 43, 59, 65, 76, 77, 78, 87, 88, 89, 90, 91, 92, 94, 95, 190];
    for _ in 0..300_000 {
        let count = 2 + random(7);
        let mut code = vec![26, 43, 26];
        for index in 0..count {
            let [high, low] = (3 * (random(count + 1) as i16 - index as i16)).to_be_bytes();
            code.extend(match random(8) {
                0 => [168, high, low],
                1 => [[153, 167, 198][random(3)], high, low],
                2 => [169, 1 + random(3) as u8, 0],
                _ => [PLAIN[random(PLAIN.len())], 0, 0],
            });
        }
        code.extend([177, 0, 0]);
        let start = 3 * random(count) as u16;
        let target = 3 * (1 + random(count + 1)) as u16;
        let catches = [[start, start + 6, target]];
        accepted += library.link(class(49, STATIC, "(I[IJ)V", &code, &catches[..random(2)])).iter().count();
    }
    assert!(accepted > 10_000, "{accepted}");
}
