use tensorwire_testing::wire::{message, tf};

use super::*;

/// An ONNX model whose functions each have a name, and one constant with a name and a value.
fn functions(functions: &[(&[u8], &str, f32)]) -> Model {
    let function = |&(name, constant, value): &(&[u8], &str, f32)| {
        let attribute = message().bytes(1, "value").bytes(5, floats("", &[], &[value])).int(20, 4);
        let node = message().bytes(2, constant).bytes(4, "Constant").bytes(5, attribute);
        message().bytes(1, name).bytes(7, node)
    };
    open(onnx::model(onnx::INITIALIZER, []).each(25, functions.iter().map(function)))
}

#[test]
fn no_tensors_are_not_equal_tensors() {
    let (empty, one) = (model([]), model([floats("w", &[], &[1.0])]));
    let error: tensorwire::Error =
        diff::compare([&empty; 2], &Options::new().graph(false), &(), |_| Ok(())).unwrap_err();
    assert_eq!(verdict(&empty, &empty, Options::new()), Verdict::Incomplete);
    assert!(error.to_string().ends_with("nothing to compare"));
    assert_eq!(counts(&empty, &one, Options::new()), [(Status::Added, 1)]);
}

#[test]
fn scopes_are_told_apart_however_long() {
    let [p, q] = [b'p', b'q'].map(|last| [vec![b'f'; 5000], vec![last]].concat());
    let a = functions(&[(&p, "c", 1.0), (&q, "c", 2.0)]);
    let swapped = functions(&[(&q, "c", 1.0), (&p, "c", 2.0)]);
    assert_eq!(counts(&a, &swapped, Options::new()), [(Status::Changed, 2)]);
    let reordered = functions(&[(&q, "c", 2.0), (&p, "c", 1.0)]);
    assert_eq!(verdict(&a, &reordered, Options::new()), Verdict::Equal);
}

#[test]
fn a_tensor_in_another_scope_is_a_difference() {
    let a = functions(&[(b"f", "x", 1.0), (b"g", "y", 2.0)]);
    let b = functions(&[(b"g", "x", 1.0), (b"f", "y", 2.0)]);
    assert_eq!(counts(&a, &b, Options::new()), [(Status::Renamed, 2)]);
    let [a, b] = [b"f_1", b"f_2"].map(|name| functions(&[(name, "x", 1.0)]));
    assert_eq!(verdict(&a, &b, Options::new()), Verdict::Different);
}

#[test]
fn tensorflow_may_number_its_functions_anew() {
    let graph = |functions: [(&str, &str); 2]| {
        let scalar = tf::tensor(tf::DT_INT64, &[]).int(tf::INT64_VAL, 7);
        let function = |(name, constant): (&str, &str)| {
            let attribute = message().bytes(1, "value").bytes(2, message().bytes(8, &scalar));
            let node = message().bytes(1, constant).bytes(2, "Const").bytes(5, attribute);
            message().bytes(1, message().bytes(1, name)).bytes(3, node)
        };
        open(tf::constant("top", &scalar).bytes(2, message().each(1, functions.map(function))))
    };
    let a = graph([("call_12", "x"), ("call_34", "y")]);
    for (b, expected) in [
        ([("call_78", "y"), ("call_56", "x")], Verdict::Equal),
        ([("call_34", "x"), ("call_12", "y")], Verdict::Different),
        ([("call_12", "x"), ("save_34", "y")], Verdict::Different),
    ] {
        assert_eq!(verdict(&a, &graph(b), Options::new()), expected, "{b:?}");
    }
}

#[test]
fn names_and_scopes_that_are_not_utf8_do_not_collide() {
    let named = |[x, y]: [u8; 2]| model([floats([x], &[], &[1.0]), floats([y], &[], &[2.0])]);
    let scoped = |[x, y]: [u8; 2]| functions(&[(&[x], "c", 1.0), (&[y], "c", 2.0)]);
    for make in [&named as &dyn Fn([u8; 2]) -> Model, &scoped] {
        let a = make([0xb1, 0xb2]);
        assert_eq!(counts(&a, &make([0xb2, 0xb1]), Options::new()), [(Status::Changed, 2)]);
        let expected = [(Status::Same, 1), (Status::Renamed, 1)];
        assert_eq!(counts(&a, &make([0xb1, 0xb3]), Options::new()), expected);
    }
}

#[test]
fn overloads_domains_and_outer_scopes_tell_tensors_apart() {
    const NAME: u32 = 1;
    const DOMAIN: u32 = 10;
    const OVERLOAD: u32 = 13;
    for field in [NAME, DOMAIN, OVERLOAD] {
        // The tensors lie in subgraphs that have one name.
        let function = |(text, value): (&str, f32)| {
            let body = floats("w", &[], &[value]).inside(&[onnx::INITIALIZER]);
            let attribute = message().bytes(1, "body").bytes(6, body).int(20, 5);
            let node = message().bytes(2, "y").bytes(4, "Loop").bytes(5, attribute);
            message().bytes(NAME, "F").bytes(field, text).bytes(7, node)
        };
        let with = |all: [_; 2]| open(onnx::model(onnx::NODE, []).each(25, all.map(function)));
        let a = with([("p", 1.0), ("q", 2.0)]);
        assert_eq!(verdict(&a, &with([("q", 2.0), ("p", 1.0)]), Options::new()), Verdict::Equal);
        let swapped = with([("q", 1.0), ("p", 2.0)]);
        assert_eq!(counts(&a, &swapped, Options::new()), [(Status::Changed, 2)], "{field}");
    }
}

#[test]
fn text_in_another_scope_is_no_namesake_of_numbers() {
    let text = onnx::tensor("c", 8, &[]).bytes(6, "text");
    let attribute = message().bytes(1, "value").bytes(5, floats("", &[], &[1.0])).int(20, 4);
    let node = message().bytes(2, "c").bytes(4, "Constant").bytes(5, attribute);
    let a = open(
        onnx::model(onnx::INITIALIZER, [text]).bytes(25, message().bytes(1, "f").bytes(7, node)),
    );
    let b = functions(&[(b"g", "c", 1.0)]);
    assert_eq!(counts(&a, &b, Options::new()), [(Status::Renamed, 1), (Status::Removed, 1)]);
    // A conversion leaves the text out, and moves the numbers to the top level.
    let flat = model([floats("c", &[], &[1.0])]);
    assert_eq!(counts(&a, &flat, Options::new()), [(Status::Renamed, 1), (Status::Removed, 1)]);
}
