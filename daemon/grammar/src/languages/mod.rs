//! The rules of each language: what its formatters may change, and what it calls a definition.

pub mod c;
pub mod css;
pub mod go;
pub mod html;
pub mod java;
pub mod javascript;
pub mod json;
pub mod python;
pub mod rust;
pub mod shell;
pub mod yaml;
