//! Tests that change the whole process: they count its allocations, or move its working directory.

mod allocations;
mod damage;
mod dump;
mod working_directory;
