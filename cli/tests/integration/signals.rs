//! What signals and the system's limits leave of an output file.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use crate::files::{Folder, fill};
use crate::run::{BINARY, assert_has};

/// Starts to replace `out.npz` with this many floats, in a shell that first runs `setup`.
fn convert(folder: &Folder, floats: u64, setup: &str) -> Child {
    let input = folder.write("in.pb", &fill(&[floats], &[1.0]));
    let out = folder.write("out.npz", b"old");
    let script = format!(r#"{setup} && exec "$@""#);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh", BINARY, "convert", &input, &out]);
    shell.stderr(Stdio::piped()).spawn().unwrap()
}

/// Sends the signals once the temporary file is there.
fn signal(folder: &Folder, child: &mut Child, names: &[&str]) {
    while folder.names().len() < 3 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    let kills: Vec<_> = names.iter().map(|name| format!("kill -{name} {}", child.id())).collect();
    assert!(Command::new("sh").args(["-c", &kills.join(" && ")]).status().unwrap().success());
}

#[track_caller]
fn assert_untouched(folder: &Folder) {
    assert_eq!(folder.names(), ["in.pb", "out.npz"]);
    assert_eq!(fs::read(folder.path("out.npz")).unwrap(), b"old");
}

/// So many that the signal always comes first.
const ENDLESS: u64 = 1 << 30;

#[test]
fn a_signal_kills_after_cleaning_up() {
    // Under `nohup`, or in the background, the tests themselves inherit ignored signals.
    for (name, number) in [("TERM", 15), ("HUP", 1), ("INT", 2)] {
        let probe = Command::new("sh").args(["-c", &format!("kill -{name} $$")]).status().unwrap();
        if name != "TERM" && probe.success() {
            continue;
        }
        let folder = Folder::new();
        let mut child = convert(&folder, ENDLESS, "true");
        signal(&folder, &mut child, &[name]);
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_untouched(&folder);
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = Folder::new();
    // The size limit ends the command, long after the signals, unless they do.
    let mut child = convert(&folder, ENDLESS, "trap '' HUP INT && ulimit -f 400000");
    signal(&folder, &mut child, &["HUP", "INT"]);
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_untouched(&folder);
}

#[test]
fn a_file_size_limit_is_an_error_like_any_other() {
    let folder = Folder::new();
    let output = convert(&folder, 1 << 20, "ulimit -f 100").wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(str::from_utf8(&output.stderr).unwrap(), "out.npz: cannot write the output");
    assert_untouched(&folder);
}
