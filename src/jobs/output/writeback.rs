//! Sends a file to the disk while it is written, so that little is left for the last sync.

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

/// The bytes between two syncs. A smaller file starts no thread.
const STEP: u64 = 32 << 20;

#[derive(Default)]
pub struct Writeback {
    unsynced: u64,
    worker: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

impl Writeback {
    pub fn wrote(&mut self, file: &File, len: usize) {
        self.unsynced += len as u64;
        if self.unsynced >= STEP {
            self.unsynced = 0;
            // With no thread, the last sync does it all.
            self.worker = self.worker.take().or_else(|| start(file).ok());
            self.worker.iter().for_each(|(wake, _)| _ = wake.try_send(()));
        }
    }

    /// The system reports a failed write to one sync only, and that may have been the worker's.
    pub fn finish(self) -> io::Result<()> {
        let Some((wake, worker)) = self.worker else { return Ok(()) };
        drop(wake);
        worker.join().expect("a sync does not panic")
    }
}

fn start(file: &File) -> io::Result<(SyncSender<()>, JoinHandle<io::Result<()>>)> {
    let (file, (wake, woken)) = (file.try_clone()?, mpsc::sync_channel(1));
    let sync = move || woken.iter().try_for_each(|()| file.sync_data());
    Ok((wake, thread::Builder::new().spawn(sync)?))
}

#[cfg(target_os = "linux")]
#[test]
fn a_sync_that_fails_meanwhile_is_not_lost() {
    let (cannot_sync, mut writeback) = (File::open("/dev/null").unwrap(), Writeback::default());
    writeback.wrote(&cannot_sync, STEP as usize);
    assert!(writeback.finish().is_err());
}
