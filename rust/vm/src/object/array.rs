//! Access to arrays. A wrong element type or index is a fault of the VM, and panics.

use bytecode::Type;
use layout::object::ELEMENTS_OFFSET;

use super::{IntoJava, Obj, Value, load};

/// A Rust type with the layout of a primitive array's element. `u8` and `i8` both read `byte[]` and
/// `boolean[]`.
pub trait Element: Copy + 'static {
    const TYPE: Type;
}

macro_rules! elements {
    ($($ty:ty: $java:ident),*) => {$(
        impl Element for $ty {
            const TYPE: Type = Type::$java;
        }
    )*};
}

elements!(u8: Byte, i8: Byte, u16: Char, i16: Short, i32: Int, i64: Long, f32: Float, f64: Double);

impl<'t> Obj<'t> {
    #[inline]
    fn element_type(self) -> Type {
        self.class().element_type().expect("an object that is no array")
    }

    /// The length of an array.
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "an object that is no array");
        // SAFETY: it is an array.
        unsafe { self.raw().length() }
    }

    /// The elements of a primitive array, until the next safepoint.
    #[inline]
    pub fn elements<T: Element>(self) -> *mut [T] {
        let ty = self.element_type();
        assert!(ty == T::TYPE || (ty, T::TYPE) == (Type::Boolean, Type::Byte), "an array of the wrong type");
        std::ptr::slice_from_raw_parts_mut(self.raw().at(ELEMENTS_OFFSET), self.length())
    }

    pub fn to_vec<T: Element>(self) -> Vec<T> {
        // SAFETY: there is no safepoint during the copy.
        unsafe { &*self.elements() }.to_vec()
    }

    #[inline]
    fn element_address(self, index: usize) -> (*mut u8, Type) {
        let ty = self.element_type();
        assert!(index < self.length(), "an index outside its array");
        (self.raw().at(ELEMENTS_OFFSET + index * ty.size()), ty)
    }

    /// An element of any array.
    #[inline]
    pub fn element(self, index: usize) -> Value<'t> {
        let (address, ty) = self.element_address(index);
        // SAFETY: the address is an element of that type.
        unsafe { Value::from_bits(self.scope, Some(ty.kind()), load(address, ty)) }
    }

    /// Writes an element of any array. The caller checks a reference against the array's class.
    #[inline]
    pub fn set_element(self, index: usize, value: impl IntoJava) {
        let (address, ty) = self.element_address(index);
        assert_eq!(value.kind(), Some(ty.kind()), "wrong kind of value for {}", self.class().name);
        // SAFETY: the address is an element of the value's kind.
        unsafe { self.scope.bases().store(address, ty, value.into_bits()) }
    }

    /// The elements of an array of references.
    pub fn objects(self) -> impl Iterator<Item = Option<Obj<'t>>> {
        (0..self.length()).map(move |index| self.element(index).get())
    }
}
