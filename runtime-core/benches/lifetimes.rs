//! Weak references, weak maps, interning and Rust data, beside what a runtime on `Arc` would use.
//!
//! Every contender can be shared among threads. Where entries die, the time includes reclaiming them.

use foldhash::fast::RandomState;
use harness::{Side, Suite, repeat, time};
use runtime_core::{Array, Data, Mutator, Object, Ref, Root, Runtime, Tagged, WeakMap, class};
use std::any::Any;
use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::{self, Arc, Mutex};
use weak_table::{PtrWeakKeyHashMap, WeakHashSet};

class! {
    struct Key { value: i32 }
    struct Function { code: Data<Vec<u8>> }
}

const SIZES: [usize; 2] = [1000, 1_000_000];

type PeerMap = Mutex<PtrWeakKeyHashMap<sync::Weak<i32>, i32, RandomState>>;

fn mutator() -> Mutator {
    let runtime = Runtime::new(Default::default()).unwrap();
    runtime.attach("bench").unwrap()
}

/// Old objects, in no order.
fn keys(m: &mut Mutator, count: usize) -> Vec<Root<Key>> {
    let class = m.runtime().class().unwrap();
    let keys = (0..count).map(|_| m.new_object(&class).unwrap().root());
    let keys = shuffled(keys.collect());
    m.collect().unwrap();
    keys
}

fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    items
}

fn references(suite: &mut Suite) {
    suite.row("lifetimes.weak_get", |row| {
        let (m, arc) = (mutator(), Arc::new(0));
        let (ours, peer) = (
            m.alloc_string("").unwrap().downgrade(),
            Arc::downgrade(&arc),
        );
        row.ours("Weak::get", |n| {
            repeat(n, || black_box(&ours).get(&m).unwrap())
        })
        .peer("Arc's upgrade", |n| {
            repeat(n, || black_box(&peer).upgrade().unwrap())
        })
        .run()
    });
    suite.row("lifetimes.downgrade", |row| {
        let mut m = mutator();
        let class = m.runtime().class::<Key>().unwrap();
        row.ours("an object and a Weak", |n| {
            repeat(n, || m.new_object(&class).unwrap().downgrade())
        })
        .peer("an Arc and a Weak", |n| {
            repeat(n, || Arc::downgrade(&black_box(Arc::new(0))))
        })
        .run()
    });
    suite.row("lifetimes.pin", |row| {
        let (m, arc) = (mutator(), Arc::new(0));
        let object = m.alloc_string("").unwrap();
        row.ours("pin", |n| repeat(n, || black_box(object).pin()))
            .peer("Arc's clone", |n| repeat(n, || black_box(&arc).clone()))
            .run()
    });
}

fn maps(suite: &mut Suite) {
    for size in SIZES {
        suite.row(&format!("lifetimes.map_get_{size}"), |row| {
            let (mut m, peer) = (mutator(), PeerMap::default());
            let (roots, ours) = (keys(&mut m, size), WeakMap::<Key, Tagged>::new(m.runtime()));
            let arcs = Vec::from_iter((0..size).map(|_| Arc::new(0)));
            for (root, arc) in roots.iter().zip(&arcs) {
                ours.insert(root.get(&m), 1).unwrap();
                peer.lock().unwrap().insert(arc.clone(), 1);
            }
            let (keys, arcs) = (
                shuffled(Vec::from_iter(roots.iter().map(|it| it.get(&m)))),
                shuffled(arcs),
            );
            let get = |&key: &Ref<Key>| ours.get(key).as_int().unwrap();
            let peer_get = |key| *peer.lock().unwrap().get(key).unwrap();
            let check = |sum: i32| assert_eq!(sum as usize, size);
            row.ops(size as u64)
                .ours("WeakMap", |n| {
                    repeat(n, || check(keys.iter().map(get).sum()))
                })
                .peer("weak-table", |n| {
                    repeat(n, || check(arcs.iter().map(peer_get).sum()))
                })
                .run()
        });
    }
    suite.row("lifetimes.map_short_lived", |row| {
        let (mut m, peer) = (mutator(), PeerMap::default());
        let (class, ours) = (
            m.runtime().class().unwrap(),
            WeakMap::<Key, Tagged>::new(m.runtime()),
        );
        row.ours("WeakMap", |n| {
            repeat(n, || ours.insert(m.new_object(&class).unwrap(), 1).unwrap())
        })
        .peer("weak-table", |n| {
            repeat(n, || peer.lock().unwrap().insert(Arc::new(0), 1))
        })
        .run()
    });
    for size in [100_000, 1_000_000] {
        suite.row(&format!("lifetimes.chain_{size}"), |row| {
            let mut m = mutator();
            let (mut keys, map) = (
                keys(&mut m, size + 1),
                WeakMap::<Key, Key>::new(m.runtime()),
            );
            for index in shuffled(Vec::from_iter(0..size)) {
                map.insert(keys[index].get(&m), &keys[index + 1]).unwrap();
            }
            keys.truncate(1);
            let collect = |n| {
                let elapsed = repeat(n, || m.collect().unwrap());
                assert_eq!(map.len(), size);
                elapsed
            };
            row.ops(size as u64)
                .ours("collect, for each entry", collect)
                .run()
        });
    }
}

#[derive(Default)]
struct PeerInterner(Mutex<WeakHashSet<sync::Weak<str>, RandomState>>);

impl PeerInterner {
    fn intern(&self, text: &str) -> Arc<str> {
        let mut set = self.0.lock().unwrap();
        set.get(text).unwrap_or_else(|| {
            let string = Arc::<str>::from(text);
            set.insert(string.clone());
            string
        })
    }
}

fn strings(suite: &mut Suite) {
    let names = |count| Vec::from_iter((0..count).map(|number| format!("name_{number}")));
    for size in SIZES {
        suite.row(&format!("lifetimes.intern_present_{size}"), |row| {
            let (mut m, peer, names) = (mutator(), PeerInterner::default(), names(size));
            let keep = |name: &String| {
                (
                    m.retry(|m| Ok(m.intern(name)?.root())).unwrap(),
                    peer.intern(name),
                )
            };
            let (_kept, names) = (
                Vec::from_iter(names.iter().map(keep)),
                shuffled(names).clone(),
            );
            m.collect().unwrap();
            let check = |total: usize| assert!(total > 5 * size);
            row.ops(size as u64)
                .ours("intern", |n| {
                    repeat(n, || {
                        check(names.iter().map(|it| m.intern(it).unwrap().len()).sum())
                    })
                })
                .peer("weak-table", |n| {
                    repeat(n, || {
                        check(names.iter().map(|it| peer.intern(it).len()).sum())
                    })
                })
                .run()
        });
    }
    suite.row("lifetimes.intern_short_lived", |row| {
        let (mut m, peer, names) = (mutator(), PeerInterner::default(), names(1_000_000));
        let mut ours = |name: &String| {
            m.poll();
            m.intern(name).unwrap().len()
        };
        row.ops(names.len() as u64)
            .ours("intern", |n| {
                repeat(n, || names.iter().map(&mut ours).sum::<usize>())
            })
            .peer("weak-table", |n| {
                repeat(n, || {
                    names.iter().map(|it| peer.intern(it).len()).sum::<usize>()
                })
            })
            .run()
    });
}

fn data(suite: &mut Suite) {
    suite.row("lifetimes.data_read", |row| {
        let m = mutator();
        let function = m.alloc(&m.runtime().class::<Function>().unwrap()).unwrap();
        function.set(
            Function::code,
            m.alloc_data(&m.runtime().class().unwrap(), vec![7])
                .unwrap(),
        );
        let any: Box<dyn Any> = Box::new(vec![7_u8]);
        row.ours("a Data field", |n| {
            repeat(n, || {
                black_box(function).get(Function::code).unwrap().value()[0]
            })
        })
        .peer("Box<dyn Any>", |n| {
            repeat(n, || black_box(&any).downcast_ref::<Vec<u8>>().unwrap()[0])
        })
        .run()
    });
    suite.row("lifetimes.data_short_lived", |row| {
        let mut m = mutator();
        let class = m.runtime().class::<Data<[u64; 4]>>().unwrap();
        row.ours("new_data", |n| {
            repeat(n, || _ = black_box(m.new_data(&class, [7; 4]).unwrap()))
        })
        .peer("Arc::new", |n| repeat(n, || Arc::new([7_u64; 4])))
        .run()
    });
}

fn queue(suite: &mut Suite) {
    struct Enqueues<'a>(&'a Mutex<VecDeque<Box<i32>>>, Option<Box<i32>>);

    impl Drop for Enqueues<'_> {
        fn drop(&mut self) {
            self.0.lock().unwrap().extend(self.1.take());
        }
    }

    for size in SIZES {
        suite.row(&format!("lifetimes.leaks_{size}"), |row| {
            let mut m = mutator();
            let keys = keys(&mut m, size);
            let last = keys[size - 1].get(&m).downgrade();
            let m = std::cell::RefCell::new(m);
            row.ops(size as u64)
                .ours("histogram", |n| {
                    repeat(n, || m.borrow_mut().histogram().unwrap())
                })
                .ours("path_to", |n| {
                    repeat(n, || m.borrow_mut().path_to(&last).unwrap())
                })
                .run()
        });
    }
    suite.row("lifetimes.queue", |row| {
        let (mut m, queue) = (mutator(), Mutex::default());
        let class = m.runtime().class::<Key>().unwrap();
        let mut ours = || {
            m.new_object(&class).unwrap().queue_when_dead().unwrap();
            m.next_dead().is_some()
        };
        let peer = || {
            drop(black_box(Arc::new(Enqueues(&queue, Some(Box::new(0))))));
            queue.lock().unwrap().pop_front().unwrap()
        };
        row.ours("queue_when_dead and next_dead", |n| repeat(n, &mut ours))
            .peer("an Arc whose drop enqueues", |n| repeat(n, peer))
            .run()
    });
}

/// The longest of the slices that sweep every table, with so many dead entries in each.
fn longest_slice(size: usize) -> f64 {
    let mut m = mutator();
    let (class, map) = (
        m.runtime().class().unwrap(),
        WeakMap::<Object, Data<()>>::new(m.runtime()),
    );
    let keys = m
        .new_array(&m.runtime().class::<Array<Object>>().unwrap(), size)
        .unwrap()
        .root();
    let add = |index: usize| {
        m.poll();
        let key = m.intern(&index.to_string()).unwrap().upcast();
        keys.get(&m).store(index, key).unwrap();
        map.insert(key, m.alloc_data(&class, ()).unwrap()).unwrap();
        key.downgrade()
    };
    let _weak = Vec::from_iter((0..size).map(add));
    drop(keys);
    let slices =
        std::iter::from_fn(|| (!map.is_empty()).then(|| time(|| m.collect_slice().unwrap())));
    slices.max().unwrap().as_secs_f64() * 1e3
}

fn main() {
    let mut suite = Suite::from_args();
    references(&mut suite);
    maps(&mut suite);
    strings(&mut suite);
    data(&mut suite);
    queue(&mut suite);
    let title = "The longest slice, with so many entries in each of four tables";
    suite.figures("lifetimes.longest_slice", title, "ms", || {
        let measure = |size: usize| (Side::Ours, size.to_string(), longest_slice(size));
        [200_000, 2_000_000].map(measure).into()
    });
}
