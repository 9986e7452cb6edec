//! The reader's tests, as one program.

mod calendars;
mod columns;
mod following;
mod formats;
mod forms;
mod logs;
mod support;
mod text;
