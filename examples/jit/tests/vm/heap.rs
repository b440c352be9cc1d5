//! Compiled stores into old objects, and compiled access to subclasses.

use crate::run;
use jit::{Compiled, Field, Int::*, Obj::*, Op::*, Program};
use runtime_core::abi::Status;
use runtime_core::{Config, FieldSpec, Object, Runtime, Type};

#[test]
fn a_young_object_that_only_an_old_one_holds_survives() {
    let runtime = Runtime::new(Config::default()).unwrap();
    let fields = [
        FieldSpec::new("plain", Type::Reference),
        FieldSpec::new("volatile", Type::Reference).volatile(),
        FieldSpec::new("number", Type::Long),
    ];
    let class = runtime.define("Cell", &fields).unwrap();
    let links = ["plain", "volatile"];
    let methods = links.map(|link| {
        vec![
            New(O1, class.clone()),
            Put(O1, Field::new("Cell", "number", Type::Long), I0),
            PutRef(O0, Field::new("Cell", link, Type::Reference), O1),
            Return(O7, I0),
        ]
    });
    let program = Program::new(&runtime, methods.into()).unwrap();
    let compiled = Compiled::new(&program).unwrap();
    let m = &mut runtime.attach("main").unwrap();
    let old = m.new_object(&class).unwrap().root();
    m.collect().unwrap();
    let number = class.field("number").unwrap();
    for (method, link) in links.into_iter().enumerate() {
        run(&program, Some(&compiled), m, method, &old, 42).unwrap();
        m.verify().unwrap();
        m.collect_young().unwrap();
        let held = class.field(link).unwrap().get::<Object>(old.get(m));
        assert_eq!(number.get::<i64>(held.unwrap().unwrap()), Ok(42));
    }
}

#[test]
fn a_field_is_found_in_a_subclass_and_not_in_a_superclass() {
    let runtime = Runtime::new(Config::default()).unwrap();
    let declare = |name| [FieldSpec::new(name, Type::Int)];
    let base = runtime.define("Base", &declare("inherited")).unwrap();
    let derived = base.extend("Derived", &declare("own")).unwrap();
    let methods = [("Base", "inherited"), ("Derived", "own")].map(|(class, name)| {
        let field = Field::new(class, name, Type::Int);
        vec![
            Put(O0, field.clone(), I0),
            Get(I1, O0, field),
            Return(O0, I1),
        ]
    });
    let program = Program::new(&runtime, methods.into()).unwrap();
    let compiled = Compiled::new(&program).unwrap();
    let m = &mut runtime.attach("main").unwrap();
    let [base, derived] = [base, derived].map(|class| m.new_object(&class).unwrap().root());
    for tier in [None, Some(&compiled)] {
        let mut outcome = |method, object| run(&program, tier, m, method, object, 7).map(|it| it.1);
        assert_eq!(outcome(0, &derived), Ok(7));
        assert_eq!(outcome(1, &derived), Ok(7));
        assert_eq!(outcome(1, &base), Err(Status::WrongClass));
    }
}
