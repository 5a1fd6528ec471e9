//! `tf.data` with `parse_example`, in a Python that has imported it. `RACE_PYTHON` names one.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::harness::{Heat, Mode};
use crate::workload::{BATCH, THREADS, Workload};

#[expect(clippy::zombie_processes, reason = "it ends when its input is closed")]
pub fn enter<'a>(work: &'a Workload, heat: &mut Heat<'a>) {
    let (Workload::Examples(examples), Some(python)) = (work, env::var_os("RACE_PYTHON")) else {
        return;
    };
    let features = examples.features.iter().map(|it| json!([it.name, it.is_float, it.len]));
    let job = json!([examples.path, BATCH, THREADS, Vec::from_iter(features)]);
    let mut command = Command::new(python);
    command.args(["-c", include_str!("../../parse_example.py"), &job.to_string()]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut orders, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = move |order: &str| {
        writeln!(orders, "{order}").unwrap();
        answers.next().expect("TensorFlow has failed").unwrap()
    };
    heat.add("tensorflow", Mode::Iterate, move |lap| {
        lap.time(|| ask("run"));
        lap.check_that(|| ask("sum") == format!("{:?}", examples.sums));
    });
}
