//! Starts the command, in `testdata/`.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_tensorwire");

pub fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(path)
}

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Runs the command, which must exit with `code`.
#[track_caller]
pub fn run(code: i32, args: &[&str]) -> Output {
    pipe(code, args, &[])
}

#[track_caller]
pub fn pipe(code: i32, args: &[&str], stdin: &[u8]) -> Output {
    let mut command = Command::new(BINARY);
    command.current_dir(testdata("")).env_remove("CLICOLOR_FORCE").args(args).write_stdin(stdin);
    let assert = command.assert().code(code);
    let output = assert.get_output();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| str::from_utf8(bytes).unwrap().to_owned());
    Output { stdout, stderr }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// The items of a JSON list.
#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// Lines with each run of spaces made one, so that a test does not depend on column widths.
pub fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}
