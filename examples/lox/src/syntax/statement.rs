//! Parses declarations and statements.

use super::limits;
use super::parser::Parser;
use super::scope::ClassScope;
use super::tree::{
    Class, Expression, Form, Function, Literal, Local, Name, Role, Statement, Variable,
};

impl<'s> Parser<'s> {
    pub fn script(&mut self) -> Vec<Statement> {
        let mut body = Vec::new();
        while !self.at_end() {
            body.push(self.declaration());
        }
        body
    }

    fn block(&mut self) -> Vec<Statement> {
        let mut body = Vec::new();
        while !self.sees("}") && !self.at_end() {
            body.push(self.declaration());
        }
        self.expect("}", "after block");
        body
    }

    fn declaration(&mut self) -> Statement {
        let statement = if self.accept("class") {
            self.nested(Self::class)
        } else if self.accept("fun") {
            let (text, variable) = self.variable("function name");
            self.initialize();
            let name = self.name(text);
            let function = self.nested(|parser| parser.function(Role::Function, name));
            Statement::Function(variable, Box::new(function))
        } else if self.accept("var") {
            self.var()
        } else {
            self.statement()
        };
        self.recover();
        statement
    }

    fn variable(&mut self, what: &str) -> (&'s str, Variable) {
        let text = self.identifier(what);
        (text, self.declare(text))
    }

    fn var(&mut self) -> Statement {
        let (_, variable) = self.variable("variable name");
        let value = if self.accept("=") {
            self.expression()
        } else {
            self.count_bytes(1);
            self.node(Form::Literal(Literal::Nil))
        };
        self.expect(";", "after variable declaration");
        self.initialize();
        Statement::Var(variable, value)
    }

    fn function(&mut self, role: Role, name: Name) -> Function {
        self.begin_function(role);
        self.begin_block();
        self.expect("(", "after function name");
        let mut arity = 0;
        let mut more = !self.sees(")");
        while more {
            arity += 1;
            if arity > limits::ARGUMENTS {
                self.error_at_current("Can't have more than 255 parameters.");
            }
            self.variable("parameter name");
            self.initialize();
            more = self.accept(",");
        }
        self.expect(")", "after parameters");
        self.expect("{", "before function body");
        let body = self.block();
        let function = self.end_function(name, arity, body);
        self.count_constant();
        self.count_bytes(2 + 2 * function.captures.len());
        function
    }

    fn class(&mut self) -> Statement {
        let (text, variable) = self.variable("class name");
        let (name, line) = (self.name(text), self.previous.line);
        if let Variable::Local(_) = variable {
            self.count_constant();
        }
        self.count_bytes(3);
        self.initialize();
        let superclass = self.accept("<").then(|| self.superclass(text));
        self.classes.push(ClassScope {
            has_superclass: superclass.is_some(),
            fields: Vec::new(),
        });
        // The book's interpreter loads the class here, which counts towards its limits.
        self.resolve(text);
        self.expect("{", "before class body");
        let mut methods = Vec::new();
        while !self.sees("}") && !self.at_end() {
            let name = self.property("method name");
            let role = if name == Name::INIT {
                Role::Initializer
            } else {
                Role::Method
            };
            methods.push(self.function(role, name));
        }
        self.expect("}", "after class body");
        if superclass.is_some() {
            self.end_block();
        }
        let fields = self.classes.pop().expect("pushed above").fields;
        Statement::Class(
            variable,
            Box::new(Class {
                name,
                superclass,
                methods,
                fields,
                line,
            }),
        )
    }

    /// Opens a block around the methods, for the variable `super`.
    fn superclass(&mut self, subclass: &'s str) -> (Local, Expression) {
        let text = self.identifier("superclass name");
        let variable = self.resolve(text);
        if text == subclass {
            self.error("A class can't inherit from itself.");
        }
        self.begin_block();
        let local = self.add_local("super");
        self.initialize();
        self.resolve(subclass);
        self.count_bytes(1);
        (local, self.node(Form::Variable(variable)))
    }

    fn statement(&mut self) -> Statement {
        self.nested(|parser| {
            if parser.accept("print") {
                Statement::Print(parser.terminated("after value"))
            } else if parser.accept("for") {
                parser.for_loop()
            } else if parser.accept("if") {
                parser.conditional()
            } else if parser.accept("return") {
                parser.return_statement()
            } else if parser.accept("while") {
                parser.while_loop()
            } else if parser.accept("{") {
                parser.begin_block();
                let body = parser.block();
                parser.end_block();
                Statement::Block(body)
            } else {
                Statement::Expression(parser.terminated("after expression"))
            }
        })
    }

    /// An expression and its semicolon.
    fn terminated(&mut self, place: &str) -> Expression {
        let expression = self.expression();
        self.expect(";", place);
        self.count_bytes(1);
        expression
    }

    fn condition(&mut self, place: &str) -> Expression {
        self.expect("(", place);
        let condition = self.expression();
        self.expect(")", "after condition");
        condition
    }

    fn conditional(&mut self) -> Statement {
        let condition = self.condition("after 'if'");
        let over_then = self.count_branch();
        let then = Box::new(self.statement());
        let over_else = self.count_jump();
        self.land(over_then);
        self.count_bytes(1);
        let otherwise = self.accept("else").then(|| Box::new(self.statement()));
        self.land(over_else);
        Statement::If(condition, then, otherwise)
    }

    fn while_loop(&mut self) -> Statement {
        let start = self.offset();
        let condition = self.condition("after 'while'");
        let exit = self.count_branch();
        let body = self.statement();
        self.count_loop(start);
        self.land(exit);
        self.count_bytes(1);
        Statement::While(Some(condition), Box::new(body))
    }

    /// Becomes a `while` inside a block.
    fn for_loop(&mut self) -> Statement {
        self.begin_block();
        self.expect("(", "after 'for'");
        let mut block = Vec::new();
        if self.accept("var") {
            block.push(self.var());
        } else if !self.accept(";") {
            block.push(Statement::Expression(self.terminated("after expression")));
        }
        let mut start = self.offset();
        let (mut condition, mut exit, mut step) = (None, None, None);
        if !self.accept(";") {
            condition = Some(self.expression());
            self.expect(";", "after loop condition");
            exit = Some(self.count_branch());
        }
        if !self.accept(")") {
            let over_step = self.count_jump();
            step = Some(Statement::Expression(self.expression()));
            self.count_bytes(1);
            self.expect(")", "after for clauses");
            self.count_loop(start);
            self.land(over_step);
            start = over_step;
        }
        let body = [self.statement()].into_iter().chain(step).collect();
        self.count_loop(start);
        if let Some(exit) = exit {
            self.land(exit);
            self.count_bytes(1);
        }
        self.end_block();
        block.push(Statement::While(
            condition,
            Box::new(Statement::Block(body)),
        ));
        Statement::Block(block)
    }

    fn return_statement(&mut self) -> Statement {
        let role = self.function_scope().role;
        if role == Role::Script {
            self.error("Can't return from top-level code.");
        }
        if self.accept(";") {
            self.count_bytes(if role == Role::Initializer { 3 } else { 2 });
            return Statement::Return(None);
        }
        if role == Role::Initializer {
            self.error("Can't return a value from an initializer.");
        }
        Statement::Return(Some(self.terminated("after return value")))
    }
}
