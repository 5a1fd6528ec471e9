//! Times one call with 16 MiB of floats each way, beside tonic with prost's types.
//!
//! `cargo bench -p tensorwire-grpc`
//!
//! Each client and each server is a process of its own, on loopback, and the pairs take turns.
//! Linux only, for the peak memory.

mod ours;
mod rival;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use rustix::time::{ClockId, clock_gettime};
use tensorwire_grpc::Protocol;
use tokio::net::TcpListener;

const LEN: usize = 4 << 20;
const ROUNDS: usize = 9;
const CALLS_IN_A_ROW: usize = 10;
const CONTESTANTS: [&str; 4] = ["tensorwire", "prost", "prost, tuned", "prost, tuned, with Bytes"];

/// Each end keeps its floats, and sends them in every call.
fn floats() -> Arc<[f32]> {
    (0..LEN).map(|i| i as f32).collect()
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench"));
    let [protocol, name, address] = &arguments[..] else { return compare() };
    let (protocol, is_tuned) = (protocol.parse().unwrap(), name.contains("tuned"));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        if address.is_empty() {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            println!("http://{}", listener.local_addr().unwrap());
            match &**name {
                "tensorwire" => tokio::spawn(ours::serve(listener)),
                _ if name.ends_with("Bytes") => {
                    tokio::spawn(rival::serve::<Bytes>(listener, is_tuned))
                }
                _ => tokio::spawn(rival::serve::<Vec<u8>>(listener, is_tuned)),
            };
            return take_turns(async || LEN as f32 - 1.0).await;
        }
        match &**name {
            "tensorwire" => take_turns(ours::connect(address, protocol).await).await,
            _ if name.ends_with("Bytes") => {
                take_turns(rival::connect::<Bytes>(address, protocol, is_tuned).await).await
            }
            _ => take_turns(rival::connect::<Vec<u8>>(address, protocol, is_tuned).await).await,
        }
    });
}

/// For each line of input, makes some calls and prints the milliseconds of CPU so far and the peak MiB.
async fn take_turns(mut call: impl AsyncFnMut() -> f32) {
    for _ in std::io::stdin().lines() {
        for _ in 0..CALLS_IN_A_ROW {
            assert_eq!(call().await, LEN as f32 - 1.0);
        }
        let (cpu, status) = (
            clock_gettime(ClockId::ProcessCPUTime),
            std::fs::read_to_string("/proc/self/status").unwrap(),
        );
        let peak: f64 = status
            .split_whitespace()
            .skip_while(|&it| it != "VmHWM:")
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        println!("{} {}", cpu.tv_sec as f64 * 1e3 + cpu.tv_nsec as f64 / 1e6, peak / 1024.0);
    }
}

/// A client, or with no address a server. It ends when its input does.
struct Process {
    child: Child,
    cpu: f64,
}

impl Process {
    fn start(protocol: Protocol, name: &str, address: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([protocol.name(), name, address]).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { child: command.spawn().unwrap(), cpu: 0.0 }
    }

    fn line(&mut self) -> String {
        BufReader::new(self.child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    /// The milliseconds of CPU for each call since its last turn, and its peak MiB.
    fn turn(&mut self) -> [f64; 2] {
        writeln!(self.child.stdin.as_mut().unwrap()).unwrap();
        let numbers = Vec::from_iter(self.line().split(' ').map(|it| it.parse::<f64>().unwrap()));
        [
            (numbers[0] - std::mem::replace(&mut self.cpu, numbers[0])) / CALLS_IN_A_ROW as f64,
            numbers[1],
        ]
    }
}

fn compare() {
    println!(
        "{:32}{:>8}{:>12}{:>12}{:>13}{:>13}",
        "", "ms", "client CPU", "server CPU", "client MiB", "server MiB"
    );
    for &protocol in Protocol::ALL {
        let mut pairs = CONTESTANTS.map(|name| {
            let mut server = Process::start(protocol, name, "");
            (Process::start(protocol, name, &server.line()), server, Vec::new())
        });
        for _ in 0..ROUNDS {
            for (client, server, rounds) in &mut pairs {
                let start = Instant::now();
                let [client_cpu, client_peak] = client.turn();
                let wall = start.elapsed().as_secs_f64() * 1e3 / CALLS_IN_A_ROW as f64;
                let [server_cpu, server_peak] = server.turn();
                rounds.push([wall, client_cpu, server_cpu, client_peak, server_peak]);
            }
        }
        for (name, (.., rounds)) in CONTESTANTS.iter().zip(pairs) {
            let [wall, client, server] = [0, 1, 2].map(|column| {
                let mut all = Vec::from_iter(rounds.iter().map(|round| round[column]));
                *all.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
            });
            let [.., client_peak, server_peak] = rounds[ROUNDS - 1];
            println!(
                "{protocol:7}{name:25}{wall:8.1}{client:12.1}{server:12.1}{client_peak:13.0}{server_peak:13.0}"
            );
        }
    }
}
