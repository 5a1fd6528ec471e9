//! Visits the nodes and scopes of a graph, each after all that it is made from.

use crate::graph::{Graph, Node, Scope};

#[derive(Clone, Copy)]
pub(super) enum Step<'g> {
    Node(Node<'g>),
    Scope(Scope<'g>),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    Done,
}

/// A node comes after what it calls and, with `follows_inputs`, after its inputs' producers.
/// Returns false if there is a cycle, so that some step came too early.
///
/// A chain of nodes can be a million long, so the stack is explicit.
pub(super) fn visit<'g, E>(
    graph: &'g Graph<'g>,
    follows_inputs: bool,
    mut visit: impl FnMut(Step<'g>) -> Result<(), E>,
) -> Result<bool, E> {
    let nodes = graph.nodes().len();
    let mut states = vec![State::New; nodes + graph.scopes().len()];
    let mut stack = Vec::from_iter(graph.scopes().rev().map(|scope| (Step::Scope(scope), false)));
    let mut is_acyclic = true;
    while let Some((step, is_ready)) = stack.pop() {
        let state = &mut states[match step {
            Step::Node(node) => node.position(),
            Step::Scope(scope) => nodes + scope.position(),
        }];
        match *state {
            State::Open if is_ready => {
                *state = State::Done;
                visit(step)?;
            }
            State::Open => is_acyclic = false,
            State::Done => {}
            State::New => {
                *state = State::Open;
                stack.push((step, true));
                let start = stack.len();
                parts(step, follows_inputs, |part| stack.push((part, false)));
                stack[start..].reverse();
            }
        }
    }
    Ok(is_acyclic)
}

fn parts<'g>(step: Step<'g>, follows_inputs: bool, mut push: impl FnMut(Step<'g>)) {
    let edges: &mut dyn Iterator<Item = _> = match step {
        Step::Node(node) => {
            let called = node.calls().filter_map(|call| call.scope()).chain(node.function());
            called.map(Step::Scope).for_each(&mut push);
            &mut node.inputs()
        }
        Step::Scope(scope) => {
            scope.nodes().map(Step::Node).for_each(&mut push);
            &mut scope.outputs()
        }
    };
    if follows_inputs {
        edges.filter_map(|edge| edge.value()?.producer()).map(Step::Node).for_each(push);
    }
}
