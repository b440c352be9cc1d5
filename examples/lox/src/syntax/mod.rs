//! From source text to a tree whose variables are resolved. Every compile error is found here.

mod expression;
mod limits;
mod parser;
mod scanner;
mod scope;
mod statement;
pub mod tree;

use parser::Parser;
use tree::Program;

/// Parses a whole program, or returns its error messages.
pub fn parse(source: &str) -> Result<Program, Vec<String>> {
    let mut parser = Parser::new(source);
    let body = parser.script();
    parser.finish(body)
}
