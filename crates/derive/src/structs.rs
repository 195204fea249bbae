use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataStruct, DeriveInput};

use crate::field::{Field, record};

pub fn expand(input: &DeriveInput, data: &DataStruct) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let all = Field::parse_all(&data.fields)?;
    let declared: Vec<&Field> = all.iter().filter(|field| !field.is_skipped).collect();

    let record = record(name, &input.attrs, declared.iter().copied());
    let defaults = all.iter().map(|Field { ident, default, .. }| quote!(#ident: #default));
    let reads = all.iter().map(read);
    let pushes = declared.iter().copied().map(push);
    let getters = declared.iter().copied().map(getter);
    let setters = declared.iter().copied().map(setter);
    let changes = declared.iter().copied().filter_map(structural_change);

    Ok(quote! {
        impl Default for #name {
            fn default() -> Self {
                Self { #(#defaults,)* }
            }
        }

        #[allow(unused_assignments, unused_variables)]
        impl Fields for #name {
            fn record() -> &'static Record {
                static RECORD: LazyLock<Record> = LazyLock::new(|| #record);
                &RECORD
            }

            fn push_fields(&self, values: &mut Vec<Value>) {
                #(#pushes)*
            }

            fn from_fields(values: &mut std::slice::Iter<Value>) -> Result<Self, Mismatch> {
                Ok(Self { #(#reads,)* })
            }

            fn field(&self, mut position: usize) -> Option<Value> {
                #(#getters)*
                None
            }

            fn set_field(&mut self, mut position: usize, value: &Value) -> Result<(), Mismatch> {
                #(#setters)*
                Err(Mismatch::new("the position of a field", value))
            }

            fn needs_rebuild(&self, new: &Self) -> bool {
                false #(|| #changes)*
            }
        }

        impl Setting for #name {
            fn kind() -> Kind {
                Kind::Record(Self::record())
            }

            fn to_value(&self) -> Value {
                let mut values = Vec::with_capacity(Self::record().fields.len());
                self.push_fields(&mut values);
                Value::Record(Self::record(), values)
            }

            fn from_value(value: &Value) -> Result<Self, Mismatch> {
                Self::from_fields(&mut fields_of(Self::record(), value)?)
            }
        }
    })
}

fn read(field: &Field) -> TokenStream {
    let Field { ident, default, .. } = field;
    let name = field.name();
    if field.is_skipped {
        quote!(#ident: #default)
    } else if field.is_flattened {
        quote!(#ident: Fields::from_fields(values)?)
    } else {
        quote!(#ident: next_field(#name, values)?)
    }
}

fn push(field: &Field) -> TokenStream {
    let ident = &field.ident;
    if field.is_flattened {
        quote!(self.#ident.push_fields(values);)
    } else {
        quote!(values.push(self.#ident.to_value());)
    }
}

/// Runs `found` if `position` falls in this field, and otherwise counts past it.
fn at_position(field: &Field, found: TokenStream) -> TokenStream {
    let ty = &field.ty;
    let width = if field.is_flattened {
        quote!(<#ty as Fields>::record().fields.len())
    } else {
        quote!(1)
    };
    quote! {
        if position < #width {
            #found
        }
        position -= #width;
    }
}

fn getter(field: &Field) -> TokenStream {
    let ident = &field.ident;
    let found = if field.is_flattened {
        quote!(return self.#ident.field(position);)
    } else {
        quote!(return Some(self.#ident.to_value());)
    };
    at_position(field, found)
}

fn setter(field: &Field) -> TokenStream {
    let ident = &field.ident;
    let name = field.name();
    let found = if field.is_flattened {
        quote!(return self.#ident.set_field(position, value);)
    } else {
        quote! {
            self.#ident = Setting::from_value(value).map_err(|mismatch| mismatch.within(#name))?;
            return Ok(());
        }
    };
    at_position(field, found)
}

fn structural_change(field: &Field) -> Option<TokenStream> {
    let ident = &field.ident;
    if field.is_flattened {
        Some(quote!(self.#ident.needs_rebuild(&new.#ident)))
    } else {
        field.rebuilds.then(|| quote!(self.#ident != new.#ident))
    }
}
