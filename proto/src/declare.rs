//! The macros that declare messages.
//!
//! A field that comes after a message's release goes in its `added` block, and travels as an
//! [extension](crate::extension):
//!
//! ```text
//! pub struct Read {
//!     /// The file or folder.
//!     pub path: FilePath,
//! } added {
//!     /// Show the definitions in place of the text.
//!     required outline: bool,
//! }
//! ```
//!
//! A peer that does not know the field skips it if it is `optional`, and refuses the message if it is `required`.
//! At its default, it is neither sent nor put in JSON.

/// Declares records that the daemon sends and the client crate hands on to its users.
///
/// They are `non_exhaustive`, which leaves the daemon in need of a constructor. It takes the released fields.
macro_rules! records {
    ($(
        $(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* }
        $(added { $($(#[$added_doc:meta])* $need:ident $added:ident: $added_type:ty,)* })?
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
            $($(
                $(#[$added_doc])*
                #[cfg_attr(feature = "serde", serde(skip_serializing_if = "crate::extension::is_default"))]
                pub $added: $added_type,
            )*)?
        }

        impl $name {
            #[doc(hidden)]
            #[allow(clippy::too_many_arguments)]
            pub fn new($($field: $type),*) -> Self {
                Self { $($field,)* $($($added: Default::default(),)*)? }
            }
        }

        extensible!($name { $($field)* } { $($($need $added)*)? });
    )*};
}

/// Declares what clients send.
macro_rules! requests {
    ($(
        $(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* }
        $(added { $($(#[$added_doc:meta])* $need:ident $added:ident: $added_type:ty,)* })?
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
            $($($(#[$added_doc])* pub $added: $added_type,)*)?
        }

        extensible!($name { $($field)* } { $($($need $added)*)? });
    )*};
}

/// Puts a struct's released fields in the body, and its added ones in the trailer.
macro_rules! extensible {
    ($name:ident { $($field:ident)* } { $($need:ident $added:ident)* }) => {const _: () = {
        use bincode::error::{DecodeError, EncodeError};
        use $crate::extension::{FrameError, Trailer, Walk};

        impl bincode::Encode for $name {
            fn encode<E: bincode::enc::Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
                $(bincode::Encode::encode(&self.$field, encoder)?;)*
                Ok(())
            }
        }

        impl<C> bincode::Decode<C> for $name {
            fn decode<D: bincode::de::Decoder<Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
                Ok(Self { $($field: bincode::Decode::decode(decoder)?,)* $($added: Default::default(),)* })
            }
        }

        bincode::impl_borrow_decode!($name);

        impl Walk for $name {
            fn write_extensions(&self, trailer: &mut Trailer) -> Result<(), FrameError> {
                $(self.$field.write_extensions(trailer)?;)*
                $(trailer.write_field(tag!($name.$added), need!($need), &self.$added)?;)*
                Ok(())
            }

            fn read_extensions(&mut self, trailer: &mut Trailer) -> Result<(), FrameError> {
                $(self.$field.read_extensions(trailer)?;)*
                $(trailer.read_field(tag!($name.$added), &mut self.$added)?;)*
                Ok(())
            }
        }
    };};
}

/// The name of an extension. It is on the wire, so neither part can be renamed after a release.
macro_rules! tag {
    ($owner:ident.$part:ident) => {
        concat!(stringify!($owner), ".", stringify!($part))
    };
}

macro_rules! need {
    (optional) => {
        $crate::extension::Need::Optional
    };
    (required) => {
        $crate::extension::Need::Required
    };
}

/// For types that hold nothing extensible.
macro_rules! plain {
    ($($type:ty),*) => {
        $(impl $crate::extension::Walk for $type {})*
    };
}

/// For an enum, with those of its variants that hold something extensible.
macro_rules! walk_variants {
    ($name:ident $(<$($generic:ident),*>)? { $($variant:ident),* }) => {const _: () = {
        use $crate::extension::{FrameError, Trailer, Walk};

        #[allow(unreachable_patterns)]
        impl $(<$($generic: Walk),*>)? Walk for $name $(<$($generic),*>)? {
            fn write_extensions(&self, trailer: &mut Trailer) -> Result<(), FrameError> {
                match self {
                    $(Self::$variant(inner) => inner.write_extensions(trailer),)*
                    _ => Ok(()),
                }
            }

            fn read_extensions(&mut self, trailer: &mut Trailer) -> Result<(), FrameError> {
                match self {
                    $(Self::$variant(inner) => inner.read_extensions(trailer),)*
                    _ => Ok(()),
                }
            }
        }
    };};
}

/// For a generic struct or tuple, with its fields.
macro_rules! walk_fields {
    ([$($generic:ident),*] $type:ty { $($field:tt),* }) => {const _: () = {
        use $crate::extension::{FrameError, Trailer, Walk};

        impl<$($generic: Walk),*> Walk for $type {
            fn write_extensions(&self, trailer: &mut Trailer) -> Result<(), FrameError> {
                $(self.$field.write_extensions(trailer)?;)*
                Ok(())
            }

            fn read_extensions(&mut self, trailer: &mut Trailer) -> Result<(), FrameError> {
                $(self.$field.read_extensions(trailer)?;)*
                Ok(())
            }
        }
    };};
}

/// For containers.
macro_rules! walk_items {
    ($($container:ident),*) => {$(
        impl<T: Walk> Walk for $container<T> {
            fn write_extensions(&self, trailer: &mut Trailer) -> Result<(), FrameError> {
                self.iter().try_for_each(|item| item.write_extensions(trailer))
            }

            fn read_extensions(&mut self, trailer: &mut Trailer) -> Result<(), FrameError> {
                self.iter_mut().try_for_each(|item| item.read_extensions(trailer))
            }
        }
    )*};
}
