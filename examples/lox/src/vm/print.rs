//! How `print` shows each value.

use super::value::{
    BoundMethod, Closure, FALSE, Instance, LoxClass, NIL, Native, TRUE, class_of, code_of,
};
use runtime_core::{Ref, Str, Val};

pub fn show(value: Val, names: &[String]) -> String {
    let class_name = |class: Ref<LoxClass>| &names[class.get(LoxClass::name) as usize];
    let method = || value.downcast::<BoundMethod>()?.get(BoundMethod::method);
    let literals = [(NIL, "nil"), (FALSE, "false"), (TRUE, "true")];
    if let Some(number) = value.as_float() {
        show_number(number)
    } else if let Some((_, text)) = literals.into_iter().find(|it| it.0.is(value)) {
        text.to_owned()
    } else if let Some(text) = value.downcast::<Str>() {
        text.to_string()
    } else if let Some(closure) = value.downcast::<Closure>().or_else(method) {
        let name = code_of(closure).name;
        name.map_or("<script>".to_owned(), |name| {
            format!("<fn {}>", names[name.index()])
        })
    } else if let Some(class) = value.downcast() {
        class_name(class).clone()
    } else if let Some(instance) = value.downcast::<Instance>() {
        format!("{} instance", class_name(class_of(instance)))
    } else if value.downcast::<Native>().is_some() {
        "<native fn>".to_owned()
    } else {
        "<thread>".to_owned()
    }
}

/// C's `%g`: six significant digits without trailing zeros, and an exponent only where needed.
fn show_number(number: f64) -> String {
    let scientific = format!("{number:.5e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase(); // An infinity, or NaN.
    };
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => digits.to_owned(),
    };
    match exponent.parse::<i32>().expect("an exponent") {
        exponent @ -4..6 => trimmed(&format!("{number:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_print_as_in_c() {
        for (number, text) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (100_000.0, "100000"),
            (999_999.5, "1e+06"),
            (1_234_565.0, "1.23456e+06"),
            (1_234_575.0, "1.23458e+06"),
            (100_000.5, "100000"),
            (123.456_789, "123.457"),
            (0.0001, "0.0001"),
            (-0.000_012_5, "-1.25e-05"),
            (1e100, "1e+100"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ] {
            assert_eq!(super::show_number(number), text);
        }
    }
}
