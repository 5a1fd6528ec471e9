//! Runs the command as a user would.

mod align;
mod convert;
mod diff;
mod dump;
mod habits;
mod info;
mod ls;
mod missing;
mod show;
#[cfg(unix)]
mod signals;
mod verify;

mod files;
mod run;
