use tensorwire::jobs::Filter;
use tensorwire::jobs::diff::{Aspect, Graphs};
use tensorwire_testing::wire::{message, tf};

use super::*;

fn graphs(a: &Wire, b: &Wire) -> Graphs {
    let (a, b) = (open(a.clone()), open(b.clone()));
    compare(&a, &b, Options::new().graph(true)).1.graph
}

#[track_caller]
fn assert_same(a: &Wire, b: &Wire) {
    let graphs = graphs(a, b);
    assert!(matches!(graphs, Graphs::Same), "{graphs:?}");
}

/// Returns the op of the node that is blamed in `a`, or else in `b`.
#[track_caller]
fn assert_differ(a: &Wire, b: &Wire, aspect: Aspect) -> String {
    let graphs = graphs(a, b);
    let Graphs::Different(difference) = graphs else { panic!("{graphs:?}") };
    assert_eq!(difference.aspect, aspect, "{difference:?}");
    difference.a.or(difference.b).map(|node| node.op).unwrap_or_default()
}

fn attribute(name: &str) -> Aspect {
    Aspect::Attribute(name.into())
}

/// An ONNX node from text such as `y z = Split x`.
fn node(text: &str) -> Wire {
    let (outputs, call) = text.split_once(" = ").unwrap();
    let mut words = call.split(' ');
    message().bytes(4, words.next().unwrap()).each(1, words).each(2, outputs.split(' '))
}

fn int(name: &str, value: i64) -> Wire {
    message().bytes(1, name).int(3, value).int(20, 2).inside(&[5])
}

fn constant(name: &str, value: f32) -> Wire {
    let value = message().bytes(1, "value").bytes(5, floats("", &[], &[value])).int(20, 4);
    node(&format!("{name} = Constant")).bytes(5, value)
}

/// A `GraphProto` whose output is `y`.
fn body(nodes: impl IntoIterator<Item = Wire>) -> Wire {
    message().each(onnx::NODE, nodes).bytes(12, message().bytes(1, "y"))
}

/// An ONNX model with the input `x` and the initializers `v` and `w`.
fn network(nodes: impl IntoIterator<Item = Wire>) -> Wire {
    let weights = ["v", "w"].map(|name| floats(name, &[], &[1.0]));
    let graph = body(nodes).each(onnx::INITIALIZER, weights).bytes(11, message().bytes(1, "x"));
    onnx::header().bytes(onnx::GRAPH, graph)
}

fn plain<const N: usize>(nodes: [&str; N]) -> Wire {
    network(nodes.map(node))
}

#[test]
fn order_and_inner_names_do_not_count_in_onnx() {
    let [p, q] = [int("p", 1), int("q", 2)];
    let a = [node("a = Abs x"), node("b = Neg w").raw(&p).raw(&q), node("y = Sub a b")];
    let b = [node("m = Neg w").raw(&q).raw(&p), node("n = Abs x"), node("y = Sub n m")];
    assert_same(&network(a), &network(b.map(|node| node.bytes(3, "name").bytes(7, "ai.onnx"))));
}

#[test]
fn the_first_cause_of_a_difference_is_named() {
    let a = plain(["a b = Split x", "c = Sub a w", "y = Mul c b"]);
    for (b, aspect, op) in [
        (plain(["a b = Split x", "c = Add a w", "y = Mul c b"]), Aspect::Op, "Sub"),
        (plain(["a b = Split x", "c = Sub w a", "y = Mul c b"]), Aspect::Inputs, "Sub"),
        (plain(["a b = Split x", "c = Sub a v", "y = Mul c b"]), Aspect::Inputs, "Sub"),
        (plain(["b a = Split x", "c = Sub a w", "y = Mul c b"]), Aspect::Inputs, "Sub"),
        (plain(["a b = Split x", "y = Sub a w", "c = Mul y b"]), Aspect::Outputs, ""),
        (plain(["a b = Split x", "d = Abs a", "c = Sub d w", "y = Mul c b"]), Aspect::Node, "Abs"),
        (a.clone().bytes(8, message().bytes(1, "more").int(2, 1)), Aspect::Opsets, ""),
    ] {
        assert_eq!(assert_differ(&a, &b, aspect.clone()), op);
        assert_eq!(assert_differ(&b, &a, aspect).is_empty(), op.is_empty());
    }
    let softmax = |setting: Wire| network([node("y = Softmax x").raw(setting)]);
    let of_type = |elem| message().bytes(1, "axis").bytes(14, message().int(1, elem).inside(&[1]));
    let [typed, other] = [1, 7].map(|elem| softmax(of_type(elem).int(20, 13).inside(&[5])));
    assert_differ(&softmax(int("axis", 0)), &softmax(int("axis", 1)), attribute("axis"));
    assert_differ(&softmax(message()), &softmax(int("axis", 1)), attribute("axis"));
    assert_differ(&typed, &other, attribute("axis"));
}

#[test]
fn two_random_nodes_are_not_one() {
    let with = |last| plain(["a = RandomNormalLike x", "b = RandomNormalLike x", last]);
    assert_differ(&with("y = Sub a b"), &with("y = Sub a a"), Aspect::Inputs);
}

#[test]
fn subgraphs_and_functions_count() {
    let branch =
        |name: &str, text| message().bytes(1, name).bytes(6, body([node(text)])).int(20, 5);
    let choice = |first, second| {
        let branches = [branch("then_branch", first), branch("else_branch", second)];
        network([node("a = Abs x"), node("y = If x").each(5, branches)])
    };
    let a = choice("y = Neg a", "y = Exp w");
    assert_same(&a, &a);
    assert_differ(&a, &choice("y = Neg x", "y = Exp w"), Aspect::Inputs);
    assert_differ(&a, &choice("y = Exp w", "y = Neg a"), attribute("else_branch"));

    // The overloads differ only in the value of a tensor that has one name in both.
    let function = |overload: &str, value| {
        message().bytes(1, "F").bytes(5, "c").bytes(7, constant("c", value)).bytes(13, overload)
    };
    let calling =
        |overload: &str, functions| network([node("y = F").bytes(8, overload)]).each(25, functions);
    let a = calling("p", [function("p", 1.0), function("q", 2.0)]);
    assert_same(&a, &calling("p", [function("q", 2.0), function("p", 1.0)]));
    assert_differ(&a, &calling("q", [function("p", 1.0), function("q", 2.0)]), Aspect::Op);
}

#[test]
fn the_values_of_a_named_tensor_are_no_part_of_the_graph() {
    assert_same(&network([constant("y", 1.0)]), &network([constant("y", 2.0)]));
}

#[test]
fn what_cannot_be_compared_is_not_the_same() {
    let not_text = |byte: u8| network([node("y = Op x").bytes(7, [byte])]);
    let cycle = plain(["a = Neg y", "y = Abs a"]);
    let damaged = network([node("y = Op x").bytes(5, message().bytes(1, "p").bytes(8, [0x80]))]);
    let empty = onnx::model(onnx::NODE, []);
    let pairs = [&cycle, &damaged, &empty].map(|it| [it.clone(), it.clone()]);
    for [a, b] in pairs.into_iter().chain([[0xb1, 0xb2].map(not_text)]) {
        assert!(matches!(graphs(&a, &b), Graphs::NotCompared { .. }));
        assert_eq!(verdict(&open(a), &open(b), Options::new()), Verdict::Incomplete);
    }
}

#[test]
fn the_graphs_of_whole_models_count_unless_told_otherwise() {
    let [a, b] = ["y = Relu x", "y = Tanh x"].map(|text| open(plain([text])));
    let filtered = |filter| Options::new().filter(filter);
    for (options, expected) in [
        (Options::new(), Verdict::Different),
        (Options::new().graph(false), Verdict::Equal),
        (filtered(Filter::new().include("*")), Verdict::Equal),
        (filtered(Filter::new().drop_optimizer(true)), Verdict::Equal),
        (filtered(Filter::new().include("w")).graph(true), Verdict::Different),
    ] {
        assert_eq!(verdict(&a, &b, options), expected);
    }
}

#[test]
fn a_long_chain_needs_no_stack() {
    let link = |at: u32| node(&format!("n{at} = Neg n{}", at + 1));
    let chain = network([node("y = Abs n0")].into_iter().chain((0..20_000).map(link)));
    assert_same(&chain, &chain);
}

/// A `NodeDef` from text such as `y = Sub a b`.
fn tf_node(text: &str) -> Wire {
    let (name, call) = text.split_once(" = ").unwrap();
    let mut words = call.split(' ');
    message().bytes(1, name).bytes(2, words.next().unwrap()).each(3, words)
}

fn tf_attribute(name: &str, value: Wire) -> Wire {
    message().bytes(1, name).bytes(2, value).inside(&[5])
}

fn tf_graph(nodes: impl IntoIterator<Item = Wire>) -> Wire {
    tf::constant("c", &tf::tensor(tf::DT_FLOAT, &[])).each(1, nodes)
}

#[test]
fn tensorflow_nodes_count_by_name_and_may_form_loops() {
    let graph = |merge| tf_graph([merge, "next = NextIteration merge", "d = NoOp"].map(tf_node));
    let a = graph("merge = Merge c next ^c ^d");
    assert_same(&a, &graph("merge = Merge c:0 next ^d ^c"));
    assert_differ(&a, &graph("merge = Merge c:1 next ^c ^d"), Aspect::Inputs);
    assert_differ(&a, &graph("merge = Merge c next ^c"), Aspect::Inputs);
    let [a, b] = ["a = Neg c", "b = Neg c"].map(|text| tf_graph([tf_node(text)]));
    assert_differ(&a, &b, Aspect::Name);

    let with = |name, value| {
        tf_graph([tf_node("a = Neg c").raw(tf_attribute(name, message().int(3, value)))])
    };
    assert_same(&with("_note", 1), &with("_note", 2));
    assert_differ(&with("n", 1), &with("n", 2), attribute("n"));
}

#[test]
fn tensorflow_functions_count_by_what_they_hold() {
    let calling = |name: &str, argument: &str, op: &str, settings: Wire| {
        let signature = message().bytes(1, name).bytes(2, message().bytes(1, argument));
        let function =
            message().bytes(1, signature).bytes(3, tf_node(&format!("y = {op} {argument}")));
        let target = tf_attribute("f", message().bytes(1, name).raw(settings).inside(&[10]));
        tf_graph([tf_node("call = PartitionedCall c").raw(target)]).bytes(2, function.inside(&[1]))
    };
    let a = calling("f_12", "dense_3", "Relu", message());
    assert_same(&a, &calling("f_345", "dense_67", "Relu", message()));
    assert_eq!(assert_differ(&a, &calling("f_12", "x", "Elu", message()), Aspect::Op), "Relu");

    let setting = |value| message().bytes(1, "T").bytes(2, message().int(6, value)).inside(&[2]);
    let [a, b] = [1, 2].map(|dtype| calling("f", "x", "Relu", setting(dtype)));
    assert_differ(&a, &b, attribute("f"));
}

#[test]
fn what_a_function_declares_counts() {
    let softmax = |version| {
        let function =
            message().bytes(1, "F").bytes(4, "x").bytes(5, "y").bytes(7, node("y = Softmax x"));
        network([node("y = F x")]).bytes(25, function.bytes(9, message().int(2, version)))
    };
    assert_same(&softmax(11), &softmax(11));
    assert_differ(&softmax(11), &softmax(13), Aspect::Op);

    let calling = |dtype, effects: Wire| {
        let signature = message().bytes(1, "f").bytes(2, message().bytes(1, "x").int(3, dtype));
        let function = message().bytes(1, signature).bytes(3, tf_node("y = Print x")).raw(effects);
        tf_graph([tf_node("call = f c")]).bytes(2, function.inside(&[1]))
    };
    let effect = message().bytes(1, "y").bytes(2, "y").inside(&[6]);
    assert_differ(&calling(1, message()), &calling(2, message()), Aspect::Op);
    assert_differ(&calling(1, message()), &calling(1, effect), Aspect::Op);
}

#[test]
fn a_saved_model_counts_by_what_its_objects_call_and_capture() {
    // Two functions, of which the root object has one.
    let saved = |[relu, elu]: [&str; 2], called: &str, captured, main_op: &str| {
        let function = |name: &str, op: &str| {
            message().bytes(1, message().bytes(1, name)).bytes(3, tf_node(&format!("y = {op}")))
        };
        let library = message().each(1, [function(relu, "Relu"), function(elu, "Elu")]);
        let concrete = message().bytes(1, called).bytes(2, message().int(2, captured));
        let objects = message().bytes(1, called).inside(&[1, 6]).bytes(2, concrete);
        let collection = message().bytes(1, "saved_model_main_op");
        let collection = collection.bytes(2, message().bytes(1, main_op).inside(&[1]));
        let graph = tf_graph([tf_node("a = NoOp"), tf_node("b = NoOp")]).bytes(2, library);
        let meta = message().bytes(1, message().bytes(4, "serve")).bytes(2, graph);
        message().int(1, 1).bytes(2, meta.bytes(4, collection).bytes(7, objects))
    };
    let a = saved(["f_1", "f_2"], "f_1", 1, "a");
    assert_same(&a, &saved(["f_8", "f_7"], "f_8", 1, "a"));
    for (called, captured, main_op) in [("f_2", 1, "a"), ("f_1", 2, "a"), ("f_1", 1, "b")] {
        assert_differ(&a, &saved(["f_1", "f_2"], called, captured, main_op), Aspect::Bindings);
    }
}

#[test]
fn records_that_give_no_tensor_count() {
    let file = |records: &[&Wire]| {
        open(records.iter().fold(message(), |file, it| file.raw(tf::record(it))))
    };
    let event = |time: u8, value: Wire| {
        Wire(vec![9, time, 0, 0, 0, 0, 0, 0, 0]).bytes(5, value.inside(&[1]))
    };
    let scalar = |time| event(time, message().bytes(1, "loss").raw(b"\x15\0\0\x80\x3f"));
    let histogram = |bytes: &str| event(0, message().bytes(1, "h").bytes(5, bytes));
    let a = file(&[&scalar(0), &histogram("a")]);
    assert_eq!(verdict(&a, &file(&[&scalar(1), &histogram("a")]), Options::new()), Verdict::Equal);
    let b = file(&[&scalar(0), &histogram("b")]);
    assert_eq!(verdict(&a, &b, Options::new()), Verdict::Different);
    assert_eq!(verdict(&a, &b, Options::new().graph(false)), Verdict::Equal);

    let example =
        message().bytes(1, "x").bytes(2, message().int(1, 7).inside(&[3])).inside(&[1, 1]);
    let (a, tensor) = (file(&[&example]), tf::tensor(tf::DT_FLOAT, &[2]));
    assert_eq!(verdict(&a, &file(&[&example, &message()]), Options::new()), Verdict::Different);
    let mixed = file(&[&example, &tensor]);
    assert!(mixed.tensor("1").unwrap_err().to_string().contains("no tf.train.Example"));
}
