//! What MMTk asks of a runtime. runtime-core appears in `Collection` and in `process_weak_refs`, and
//! the rest is what any binding has.

use crate::object::{ALIGN, Header, object_of, word_of};
use crate::thread::Context;
use crate::{Stats, vm};
use mmtk::scheduler::GCWorker;
use mmtk::util::alloc::AllocationError;
use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference, OpaquePointer};
use mmtk::util::{VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::*;
use mmtk::{Mutator, MutatorContext, memory_manager};
use std::ops::Range;
use std::{panic, process, ptr, thread};

#[derive(Default)]
pub(crate) struct Binding;

impl VMBinding for Binding {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = Address;
    type VMMemorySlice = Range<Address>;

    const MIN_ALIGNMENT: usize = ALIGN;
    const MAX_ALIGNMENT: usize = ALIGN;
}

/// Workers need no state of ours, only a pointer that is not null and is no thread's context.
fn worker_tls() -> VMWorkerThread {
    let address = Address::from_ref(vm());
    VMWorkerThread(VMThread(OpaquePointer::from_address(address)))
}

impl Collection<Self> for Binding {
    fn stop_all_mutators<F>(_: VMWorkerThread, visit: F)
    where
        F: FnMut(&'static mut Mutator<Self>),
    {
        let stop = vm().world.stop();
        *vm().stop.lock() = Some(stop);
        for context in vm().threads.lock().iter() {
            // SAFETY: the owner is stopped, and never stops with an object half made. Its buffer
            // is in the nursery, which is about to be emptied.
            unsafe { context.point.detach() };
        }
        Self::mutators().for_each(visit);
    }

    fn resume_mutators(_: VMWorkerThread) {
        let plan = vm().mmtk.get_plan().generational();
        let mut stats = vm().stats.lock();
        match plan
            .expect("it is generational")
            .last_collection_full_heap()
        {
            true => stats.full_collections += 1,
            false => stats.nursery_collections += 1,
        }
        drop(vm().stop.lock().take());
        vm().collected.notify_all();
    }

    fn block_for_gc(tls: VMMutatorThread) {
        // The collection cannot begin while this thread runs, so it cannot be counted yet.
        let count = |stats: &Stats| stats.nursery_collections + stats.full_collections;
        let before = count(&vm().stats());
        // SAFETY: MMTk calls this on the thread itself.
        unsafe { Context::of(tls) }.blocked(|| {
            let mut stats = vm().stats.lock();
            while count(&stats) == before {
                stats = vm().collected.wait(stats);
            }
        });
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Self>) {
        let work = move || memory_manager::start_worker(&vm().mmtk, worker_tls(), worker);
        // A worker that panicked would leave the world stopped for ever.
        thread::spawn(|| {
            panic::catch_unwind(panic::AssertUnwindSafe(work)).unwrap_or_else(|_| process::abort())
        });
    }

    fn out_of_memory(_: VMThread, error: AllocationError) {
        match error {
            // Returning makes the allocation give null, which `fill` turns into an error.
            AllocationError::HeapOutOfMemory => {}
            // MMTk cannot go on from this, and a panic could unwind through its locks.
            AllocationError::MmapOutOfMemory => {
                eprintln!("mmtk-host: the system refused to map memory");
                process::abort()
            }
        }
    }
}

impl Scanning<Self> for Binding {
    /// MMTk calls this once it knows what is live, and before it reuses the old copies.
    fn process_weak_refs(_: &mut GCWorker<Self>, _: impl ObjectTracerContext<Self>) -> bool {
        let mut stats = vm().stats.lock();
        vm().monitors.relocate(|word| {
            let old = Some(object_of(word)).filter(|old| old.is_reachable())?;
            let new = old.get_forwarded_object().unwrap_or(old);
            stats.locks_moved += u64::from(new != old);
            Some(word_of(new))
        });
        false
    }

    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        mutator: &'static mut Mutator<Self>,
        mut factory: impl RootsWorkFactory<Address>,
    ) {
        // SAFETY: the thread is stopped, so it cannot detach.
        let context = unsafe { Context::of(mutator.get_tls()) };
        factory.create_process_roots_work(slots(&mut context.stack.borrow_mut()));
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, mut factory: impl RootsWorkFactory<Address>) {
        factory.create_process_roots_work(slots(&mut vm().globals.lock()));
    }

    fn scan_object<V: SlotVisitor<Address>>(
        _: VMWorkerThread,
        object: ObjectReference,
        to: &mut V,
    ) {
        // SAFETY: MMTk scans an object at its final address.
        let class = unsafe { Header::of(object) }.class;
        class.slots(object).for_each(|slot| to.visit_slot(slot));
    }

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}

/// Only running threads change a vector of roots, so its slots stay put during a collection.
fn slots(roots: &mut [ObjectReference]) -> Vec<Address> {
    let address = |root| Address::from_mut_ptr(ptr::from_mut(root));
    roots.iter_mut().map(address).collect()
}

impl ActivePlan<Self> for Binding {
    fn is_mutator(tls: VMThread) -> bool {
        tls != worker_tls().0
    }

    fn mutator(tls: VMMutatorThread) -> &'static mut Mutator<Self> {
        // SAFETY: MMTk asks only on the thread itself, or while it is stopped.
        unsafe { &mut *Context::of(tls).mutator.as_ptr() }
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Self>> + 'a> {
        let all: Vec<_> = vm().threads.lock().iter().map(|it| it.mutator).collect();
        // SAFETY: MMTk asks only while the threads are stopped.
        Box::new(all.into_iter().map(|mut it| unsafe { it.as_mut() }))
    }

    fn number_of_mutators() -> usize {
        vm().threads.lock().len()
    }
}

impl ObjectModel<Self> for Binding {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec =
        VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec =
        VMLocalForwardingBitsSpec::side_first();
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec =
        VMLocalMarkBitSpec::side_after(Self::LOCAL_FORWARDING_BITS_SPEC.as_spec());
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());

    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn copy(
        from: ObjectReference,
        semantics: CopySemantics,
        context: &mut GCWorkerCopyContext<Self>,
    ) -> ObjectReference {
        let size = Self::get_current_size(from);
        let to = context.alloc_copy(from, size, ALIGN, 0, semantics);
        // SAFETY: this worker has claimed `from`, and `to` is `size` fresh bytes.
        let copy = unsafe {
            ptr::copy_nonoverlapping::<u8>(from.to_raw_address().to_ptr(), to.to_mut_ptr(), size);
            ObjectReference::from_raw_address_unchecked(to)
        };
        context.post_copy(copy, size, semantics);
        copy
    }

    fn get_current_size(object: ObjectReference) -> usize {
        // SAFETY: MMTk asks before it forwards an object, or asks of the copy.
        unsafe { Header::of(object) }.class.size()
    }

    fn get_size_when_copied(object: ObjectReference) -> usize {
        Self::get_current_size(object)
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        ALIGN
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        0
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(object: ObjectReference) {
        eprintln!("{object}");
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    fn copy_to(_: ObjectReference, _: ObjectReference, _: Address) -> Address {
        unreachable!("only compacting plans call this")
    }

    fn get_reference_when_copied_to(_: ObjectReference, _: Address) -> ObjectReference {
        unreachable!("only compacting plans call this")
    }
}

/// This runtime registers no weak reference objects, so MMTk has none to ask about.
impl ReferenceGlue<Self> for Binding {
    type FinalizableType = ObjectReference;

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        None
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {}

    fn clear_referent(_: ObjectReference) {}

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {}
}
