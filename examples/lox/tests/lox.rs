//! Runs the interpreter as its users do, and checks what it prints and its exit code.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, process};

#[derive(Debug, PartialEq)]
struct Outcome {
    output: String,
    errors: String,
    code: Option<i32>,
}

fn outcome(output: &str, errors: &str, code: i32) -> Outcome {
    Outcome {
        output: output.to_owned(),
        errors: errors.to_owned(),
        code: Some(code),
    }
}

fn lox(arguments: &[&str]) -> Outcome {
    let ended = Command::new(env!("CARGO_BIN_EXE_lox"))
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes| {
        String::from_utf8_lossy(bytes)
            .trim_end()
            .replace("\r\n", "\n")
    };
    Outcome {
        output: text(&ended.stdout),
        errors: text(&ended.stderr),
        code: ended.status.code(),
    }
}

fn run_with(options: &[&str], source: impl AsRef<[u8]>) -> Outcome {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    let name = format!("{}-{}.lox", process::id(), FILES.fetch_add(1, Relaxed));
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::write(&file, source).unwrap();
    let outcome = lox(&[options, &[file.to_str().unwrap()]].concat());
    fs::remove_file(file).unwrap();
    outcome
}

/// Runs a program with and without stress, which must make no difference.
fn run(source: &str) -> Outcome {
    let plain = run_with(&[], source);
    assert_eq!(run_with(&["--stress"], source), plain, "under stress");
    plain
}

fn repeated(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// A script has its output in `//>` comments, and any runtime error in `//!` comments.
#[test]
fn scripts_print_what_their_comments_say() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts")).unwrap() {
        let path = entry.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        let [output, errors] = ["//> ", "//! "].map(|marker| {
            let lines = source
                .lines()
                .filter_map(|line| Some(line.split_once(marker)?.1));
            lines.collect::<Vec<_>>().join("\n")
        });
        let code = if errors.is_empty() { 0 } else { 70 };
        assert_eq!(run(&source), outcome(&output, &errors, code), "{path:?}");
    }
}

#[test]
fn compile_errors_name_their_token() {
    for (source, error) in [
        ("print;", " at ';': Expect expression."),
        ("print 1", " at end: Expect ';' after value."),
        ("1 + a = 2;", " at '=': Invalid assignment target."),
        ("(a) = 2;", " at '=': Invalid assignment target."),
        ("print 1.;", " at ';': Expect property name after '.'."),
        ("var nil;", " at 'nil': Expect variable name."),
        ("if (1) var a;", " at 'var': Expect expression."),
        ("\"open", ": Unterminated string."),
        ("print é;", ": Unexpected character."),
        ("return;", " at 'return': Can't return from top-level code."),
        ("this;", " at 'this': Can't use 'this' outside of a class."),
        (
            "super.a;",
            " at 'super': Can't use 'super' outside of a class.",
        ),
        (
            "class A < A {}",
            " at 'A': A class can't inherit from itself.",
        ),
        (
            "class A { f() { super.f(); } }",
            " at 'super': Can't use 'super' in a class with no superclass.",
        ),
        (
            "class A { init() { return 1; } }",
            " at 'return': Can't return a value from an initializer.",
        ),
        (
            "{ var a = a; }",
            " at 'a': Can't read local variable in its own initializer.",
        ),
        (
            "fun f(a) { var a; }",
            " at 'a': Already a variable with this name in this scope.",
        ),
    ] {
        assert_eq!(
            run_with(&[], source),
            outcome("", &format!("[line 1] Error{error}"), 65)
        );
    }
}

#[test]
fn the_parser_recovers_at_the_next_statement() {
    let errors = "[line 2] Error at '2': Expect ')' after arguments.\n\
                  [line 3] Error at '=': Expect variable name.";
    assert_eq!(
        run("print 0;\nf(1 2 3);\nvar = 1;"),
        outcome("", errors, 65)
    );
}

#[test]
fn runtime_errors_have_the_books_messages() {
    for (source, error) in [
        ("-nil;", "Operand must be a number."),
        ("1 < \"2\";", "Operands must be numbers."),
        ("nil * 2;", "Operands must be numbers."),
        ("\"a\" + 1;", "Operands must be two numbers or two strings."),
        ("missing;", "Undefined variable 'missing'."),
        ("missing = 1;", "Undefined variable 'missing'."),
        ("\"text\"();", "Can only call functions and classes."),
        ("fun f(a) {} f();", "Expected 1 arguments but got 0."),
        ("class A {} A(1, 2);", "Expected 0 arguments but got 2."),
        ("class A {} A.b;", "Only instances have properties."),
        ("nil.b = 1;", "Only instances have fields."),
        ("true.b();", "Only instances have methods."),
        (
            "class A { f() { this.b = 1; } } A().b();",
            "Undefined property 'b'.",
        ),
        ("var A = 1; class B < A {}", "Superclass must be a class."),
        ("join(1);", "Can only join threads."),
        ("synchronized(1, clock);", "Only objects have locks."),
        ("notify(clock);", "The object's lock is not held."),
        ("spawn();", "Expected 1 arguments but got 0."),
    ] {
        assert_eq!(
            run(source),
            outcome("", &format!("{error}\n[line 1] in script"), 70)
        );
    }
}

#[test]
fn an_error_on_any_thread_ends_the_program() {
    let errors = "Operand must be a number.\n[line 1] in bad()";
    assert_eq!(
        run("fun bad() { -nil; } join(spawn(bad)); print 1;"),
        outcome("", errors, 70)
    );
}

#[test]
fn calls_nest_sixty_four_deep() {
    let nest = |depth| run(&format!("fun f(n) {{ if (n > 1) f(n - 1); }} f({depth});"));
    assert_eq!(nest(63), outcome("", "", 0));
    let trace = "\n[line 1] in f()".repeat(63);
    let overflow = outcome(
        "",
        &format!("Stack overflow.{trace}\n[line 1] in script"),
        70,
    );
    assert_eq!(nest(64), overflow);
    assert_eq!(run("fun f() { synchronized(f, f); } f();"), overflow);
}

#[test]
fn each_limit_is_exactly_the_books() {
    let check = |most: usize, error: &str, program: &dyn Fn(usize) -> String| {
        assert_eq!(run_with(&[], program(most)), outcome("", "", 0), "{error}");
        let beyond = run_with(&[], program(most + 1));
        assert!(
            beyond.code == Some(65) && beyond.errors.ends_with(error),
            "{beyond:?}"
        );
    };
    let names = |count, separator| repeated(count, separator, |at| format!("v{at}"));
    let locals = |count, from| repeated(count, "", |at| format!("var v{};", from + at));
    check(256, "Too many constants in one chunk.", &|n| "1;".repeat(n));
    check(255, "Too many local variables in function.", &|n| {
        format!("{{ {} }}", locals(n, 0))
    });
    check(255, "Can't have more than 255 parameters.", &|n| {
        format!("fun f({}) {{}}", names(n, ","))
    });
    check(255, "Can't have more than 255 arguments.", &|n| {
        format!("clock({});", vec!["nil"; n].join(","))
    });
    check(256, "Too many closure variables in function.", &|n| {
        let (outer, inner) = (locals(200, 0), locals(200, 200));
        format!(
            "fun f() {{ {outer} fun g() {{ {inner} fun h() {{ {}; }} }} }}",
            names(n, ";")
        )
    });
    // Each `nil;` is two bytes. A loop adds eight, and the jump of an `if` passes four more.
    check(32_763, "Loop body too large.", &|n| {
        format!("while (false) {{ {} }}", "nil;".repeat(n))
    });
    check(32_765, "Too much code to jump over.", &|n| {
        format!("if (false) {{ {} }}", "nil;".repeat(n))
    });
}

#[test]
fn deep_nesting_is_an_error_and_not_a_crash() {
    for piece in [
        "(",
        "{",
        "-",
        "nil+",
        "a=",
        "if(nil)",
        "fun f(){",
        "class A{f(){",
    ] {
        let ended = run_with(&[], format!("{{ var a; {}", piece.repeat(100_000)));
        assert!(
            ended.code == Some(65) && ended.errors.ends_with("Too much nesting."),
            "{piece}"
        );
    }
    let deep = format!("{{ var a = 1; print {}a; }}", "a+".repeat(9000));
    assert_eq!(run(&deep), outcome("9001", "", 0));
}

#[test]
fn chains_inside_chains_add_up_to_too_much_nesting() {
    for link in ["+a", "!=a", "()"] {
        let chains = format!("{})", link.repeat(4000)).repeat(300);
        let ended = run_with(&[], format!("{{ var a; {}a{chains}; }}", "(".repeat(300)));
        assert!(
            ended.code == Some(65) && ended.errors.ends_with("Too much nesting."),
            "{link}: {ended:?}"
        );
    }
}

#[test]
fn a_class_may_have_more_fields_than_slots() {
    let assign = |from| repeated(100, "", |at| format!("this.f{0} = {0};", from + at));
    let [a, b, c] = [0, 100, 200].map(assign);
    let source = format!(
        "class A {{ a() {{ {a} }} b() {{ {b} }} c() {{ {c} }} }}
         var it = A(); it.a(); it.b(); it.c(); print it.f0 + it.f254 + it.f255 + it.f299;"
    );
    assert_eq!(run(&source), outcome("808", "", 0));
}

#[test]
fn strings_closures_and_classes_are_collected() {
    let source = "var text = \"\";
        for (var i = 0; i < 200000; i = i + 1) {
          var own = text + \"some text\";
          class Base { get() { return own; } }
          class Derived < Base { get() { return super.get() + \"!\"; } }
          Derived().get();
        }
        print \"done\";";
    assert_eq!(run_with(&["--heap", "2"], source), outcome("done", "", 0));
}

#[test]
fn a_full_heap_is_a_runtime_error() {
    for source in [
        "var text = \"ab\"; while (true) text = text + text;",
        "class A {} var list; while (true) { var it = A(); it.next = list; list = it; }",
        "var last; while (true) { var old = last; class A { f() { old; } } last = A; }",
    ] {
        let full = outcome("", "Out of memory.\n[line 1] in script", 70);
        assert_eq!(run_with(&["--heap", "4"], source), full);
    }
}

#[test]
fn byte_order_marks_and_line_ends_make_no_difference() {
    let source = "// A comment.\nprint \"é\n😀\" == \"é\" + \"\n😀\";\nprint \"é\n.\";\n-nil;";
    let expected = outcome(
        "true\né\n.",
        "Operand must be a number.\n[line 7] in script",
        70,
    );
    let marked = format!("\u{FEFF}{source}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for bytes in [
        source.replacen('\n', "\r\n", 2).into_bytes(),
        source.replace('\n', "\r").into_bytes(),
        marked.clone().into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(run_with(&[], bytes), expected);
    }
}

#[test]
fn a_file_in_another_encoding_is_refused() {
    let ended = run_with(&[], b"print \"caf\xE9\";");
    assert_eq!((&*ended.output, ended.code), ("", Some(74)));
    assert!(ended.errors.contains("is not valid UTF-8"), "{ended:?}");
}

#[test]
fn bad_arguments_have_their_own_exit_codes() {
    assert_eq!(lox(&[]).code, Some(64));
    assert_eq!(lox(&["--heap", "lots", "a.lox"]).code, Some(64));
    assert_eq!(
        lox(&["absent.lox"]),
        outcome("", "Could not open file \"absent.lox\".", 74)
    );
}
