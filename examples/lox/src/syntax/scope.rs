//! Decides which declaration each use of a name refers to.

use super::limits::{self, Size};
use super::parser::Parser;
use super::tree::{Function, Local, Name, Role, Statement, Variable};

struct Declared<'s> {
    text: &'s str,
    local: Local,
    depth: usize,
    initialized: bool,
}

/// A function that is being parsed.
pub struct FunctionScope<'s> {
    pub role: Role,
    pub size: Size,
    locals: Vec<Declared<'s>>,
    captures: Vec<Variable>,
    /// The number of open blocks. Only the script has variables at 0, which are global.
    depth: usize,
}

/// A class that is being parsed.
pub struct ClassScope {
    pub has_superclass: bool,
    pub fields: Vec<Name>,
}

impl<'s> Parser<'s> {
    pub fn function_scope(&mut self) -> &mut FunctionScope<'s> {
        self.functions.last_mut().expect("the script is outermost")
    }

    pub fn begin_function(&mut self, role: Role) {
        self.functions.push(FunctionScope {
            role,
            size: Size::default(),
            locals: Vec::new(),
            captures: Vec::new(),
            depth: 0,
        });
        self.add_local(if role == Role::Function { "" } else { "this" });
        self.initialize();
    }

    pub fn end_function(&mut self, name: Name, arity: usize, body: Vec<Statement>) -> Function {
        let scope = self.functions.pop().expect("a function has begun");
        Function {
            role: scope.role,
            name,
            parameters: scope
                .locals
                .iter()
                .take(1 + arity)
                .map(|it| it.local)
                .collect(),
            captures: scope.captures,
            body,
            line: self.previous.line,
        }
    }

    pub fn begin_block(&mut self) {
        self.function_scope().depth += 1;
    }

    pub fn end_block(&mut self) {
        let scope = self.function_scope();
        scope.depth -= 1;
        let (depth, before) = (scope.depth, scope.locals.len());
        scope.locals.retain(|it| it.depth <= depth);
        let popped = before - scope.locals.len();
        self.count_bytes(popped);
    }

    /// Declares a variable, which cannot be read until [`initialize`](Self::initialize).
    pub fn declare(&mut self, text: &'s str) -> Variable {
        let scope = self.function_scope();
        if scope.depth == 0 {
            return self.global(text);
        }
        if scope
            .locals
            .iter()
            .any(|it| it.depth == scope.depth && it.text == text)
        {
            self.error("Already a variable with this name in this scope.");
        }
        Variable::Local(self.add_local(text))
    }

    pub fn add_local(&mut self, text: &'s str) -> Local {
        let local = Local(self.captured.len());
        self.captured.push(false);
        let scope = self.function_scope();
        if scope.locals.len() == limits::LOCALS {
            self.error("Too many local variables in function.");
        } else {
            scope.locals.push(Declared {
                text,
                local,
                depth: scope.depth,
                initialized: false,
            });
        }
        local
    }

    /// Makes the latest local variable readable.
    pub fn initialize(&mut self) {
        if let Some(latest) = self.function_scope().locals.last_mut() {
            latest.initialized = true;
        }
    }

    /// Finds the variable for a read or an assignment.
    pub fn resolve(&mut self, text: &'s str) -> Variable {
        self.count_bytes(2);
        let found = self.resolve_in(self.functions.len() - 1, text);
        found.unwrap_or_else(|| self.global(text))
    }

    fn global(&mut self, text: &'s str) -> Variable {
        self.count_constant();
        Variable::Global(self.name(text))
    }

    /// Looks in one function, and then in those around it, capturing what it finds there.
    fn resolve_in(&mut self, function: usize, text: &str) -> Option<Variable> {
        let locals = &self.functions[function].locals;
        if let Some(&Declared {
            local, initialized, ..
        }) = locals.iter().rfind(|it| it.text == text)
        {
            if !initialized {
                self.error("Can't read local variable in its own initializer.");
            }
            return Some(Variable::Local(local));
        }
        let outer = self.resolve_in(function.checked_sub(1)?, text)?;
        if let Variable::Local(local) = outer {
            self.captured[local.0] = true;
        }
        let captures = &mut self.functions[function].captures;
        let index = captures
            .iter()
            .position(|&it| it == outer)
            .unwrap_or(captures.len());
        if index == limits::UPVALUES {
            self.error("Too many closure variables in function.");
        } else if index == captures.len() {
            captures.push(outer);
        }
        Some(Variable::Upvalue(index as u8))
    }
}
