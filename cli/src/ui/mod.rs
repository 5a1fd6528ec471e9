//! How answers reach people and programs.

pub mod caveats;
pub mod json;
pub mod progress;
pub mod table;
pub mod terminal;
pub mod text;
