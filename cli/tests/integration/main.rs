//! Runs the command as a user would.

mod align;
mod archives;
mod audit;
mod convert;
mod coverage;
mod diff;
mod dump;
mod file_checksums;
mod habits;
mod info;
mod ls;
mod missing;
mod mutate;
mod show;
#[cfg(unix)]
mod signals;
#[cfg(target_os = "linux")]
mod small_heap;
mod verify;
mod weights;

mod files;
mod records;
mod round_trips;
mod run;
