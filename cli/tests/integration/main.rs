//! Runs the command as a user would.

mod convert;
mod diff;
mod habits;
mod info;
mod ls;
mod show;
mod verify;

mod files;
mod run;
