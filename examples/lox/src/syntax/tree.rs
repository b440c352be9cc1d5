//! The syntax tree.

/// The name of a global variable or a property: an index into [`Program::names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name(pub u32);

impl Name {
    pub const INIT: Self = Self(0);
    /// How many distinct names a program may have.
    pub const LIMIT: u32 = 1 << 24;

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The declaration of a local variable: an index into [`Program::captured`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Local(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Local(Local),
    /// An index into the function's [`captures`](Function::captures).
    Upvalue(u8),
    Global(Name),
}

pub struct Program {
    pub script: Function,
    pub names: Vec<String>,
    /// For each local variable, whether an inner function uses it.
    pub captured: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Script,
    Function,
    Method,
    Initializer,
}

pub struct Function {
    pub role: Role,
    pub name: Name,
    /// `this`, which only a method can name, and then the parameters.
    pub parameters: Vec<Local>,
    /// The variables that it uses from outside, as the enclosing function sees them.
    pub captures: Vec<Variable>,
    pub body: Vec<Statement>,
    pub line: u32,
}

pub struct Class {
    pub name: Name,
    /// The hidden variable `super`, and its value.
    pub superclass: Option<(Local, Expression)>,
    pub methods: Vec<Function>,
    /// The properties that its methods assign through `this`.
    pub fields: Vec<Name>,
    pub line: u32,
}

pub enum Statement {
    Expression(Expression),
    Print(Expression),
    Var(Variable, Expression),
    Function(Variable, Box<Function>),
    Class(Variable, Box<Class>),
    Return(Option<Expression>),
    Block(Vec<Statement>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    While(Option<Expression>, Box<Statement>),
}

pub struct Expression {
    pub form: Box<Form>,
    /// The line that a runtime error reports.
    pub line: u32,
    /// Whether evaluating it may assign to a local variable.
    pub assigns: bool,
    /// How many levels of the tree are below it.
    pub height: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Nil,
    False,
    True,
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The other three comparisons are the negations of these, even for NaN, as in the book.
#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    Less,
    Greater,
}

pub enum Form {
    Literal(Literal),
    Number(f64),
    String(String),
    Variable(Variable),
    This(Variable),
    Assign(Variable, Expression),
    Not(Expression),
    Negate(Expression),
    Arithmetic(Arithmetic, Expression, Expression),
    Compare(Comparison, Expression, Expression),
    /// `or`, which stops at a true left side, or `and`, which stops at a false one.
    Logical {
        stop_at: bool,
        left: Expression,
        right: Expression,
    },
    Get(Expression, Name),
    Set(Expression, Name, Expression),
    Call(Expression, Vec<Expression>),
    Invoke(Expression, Name, Vec<Expression>),
    /// `super.name`, with the arguments if it is called at once.
    Super {
        this: Variable,
        class: Variable,
        name: Name,
        arguments: Option<Vec<Expression>>,
    },
}

impl Form {
    fn operands(&self) -> impl Iterator<Item = &Expression> {
        let (first, rest): (_, &[Expression]) = match self {
            Self::Literal(_)
            | Self::Number(_)
            | Self::String(_)
            | Self::Variable(_)
            | Self::This(_) => (None, &[]),
            Self::Assign(_, it) | Self::Not(it) | Self::Negate(it) | Self::Get(it, _) => {
                (Some(it), &[])
            }
            Self::Arithmetic(_, left, right)
            | Self::Compare(_, left, right)
            | Self::Logical { left, right, .. }
            | Self::Set(left, _, right) => (Some(left), std::slice::from_ref(right)),
            Self::Call(callee, arguments) | Self::Invoke(callee, _, arguments) => {
                (Some(callee), arguments)
            }
            Self::Super { arguments, .. } => (None, arguments.as_deref().unwrap_or_default()),
        };
        first.into_iter().chain(rest)
    }
}

impl Expression {
    pub fn new(form: Form, line: u32) -> Self {
        Self {
            line,
            assigns: matches!(form, Form::Assign(Variable::Local(_), _))
                || form.operands().any(|it| it.assigns),
            height: form.operands().map(|it| it.height + 1).max().unwrap_or(0),
            form: Box::new(form),
        }
    }
}
