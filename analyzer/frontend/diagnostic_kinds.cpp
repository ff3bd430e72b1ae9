#include "analyzer/frontend/diagnostic_kinds.h"

#include <cstring>

#include "clang/Basic/Cuda.h"
#include "clang/Basic/DiagnosticAST.h"
#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Basic/SourceManager.h"

namespace cutriage {

using namespace clang::diag;
using Kind = CompileError::Kind;

Kind kindOfDiagnostic(unsigned id) {
  switch (id) {
    case err_undeclared_var_use:
    case err_undeclared_use:
    case err_unknown_typename:
    case err_no_template:
    case err_not_found_by_two_phase_lookup:
    case err_undeclared_label_use:
    case err_expected_namespace_name:
    case err_lambda_impcap:
    case err_non_template_in_template_id:
    case err_expected_class_or_namespace:
      return Kind::UndeclaredName;

    case err_no_member:
    case err_no_member_template:
    case err_typename_nested_not_found:
    case err_incomplete_nested_name_spec:
    case err_typename_nested_not_type:
    case err_member_call_without_object:
    case err_access:
      return Kind::NoSuchApi;

    case err_pp_file_not_found:
      return Kind::MissingHeader;

    case err_ovl_ambiguous_call:
    case err_ovl_ambiguous_member_call:
    case err_ovl_ambiguous_init:
    case err_ovl_ambiguous_oper_binary:
    case err_ovl_ambiguous_oper_unary:
    case err_ovl_ambiguous_conversion_in_cast:
    case err_typecheck_ambiguous_condition:
    case err_ambiguous_reference:
    case err_conditional_ambiguous:
    case err_conditional_ambiguous_ovl:
    case err_addr_ovl_ambiguous:
      return Kind::AmbiguousCall;

    case err_ref_bad_target:
    case err_ref_bad_target_global_initializer:
    case err_global_call_not_config:
    case err_kern_call_not_global_function:
    case err_kern_type_not_void_return:
    case err_kern_is_nonstatic_method:
    case err_cuda_device_exceptions:
    case err_cuda_device_kernel_launch_not_supported:
    case err_cuda_device_kernel_launch_require_rdc:
    case err_cuda_host_shared:
    case err_cuda_nonstatic_constdev:
    case err_cuda_ovl_target:
    case err_dynamic_var_init:
    case err_shared_var_init:
    case err_attributes_are_not_compatible:
      return Kind::ExecutionSpace;

    case err_redefinition:
    case err_redefinition_different_type:
    case err_redeclaration_different_type:
    case err_redefinition_different_kind:
    case err_redefinition_different_typedef:
    case err_conflicting_types:
    case err_ovl_diff_return_type:
    case err_param_redefinition:
    case err_template_param_shadow:
    case err_param_default_argument_redefinition:
    case err_static_non_static:
    case err_non_static_static:
    case err_extern_non_extern:
    case err_non_extern_extern:
    case err_different_language_linkage:
    case err_duplicate_case:
    case err_specialization_after_instantiation:
      return Kind::Redefinition;

    case err_cuda_vla:
    case err_vla_decl_in_file_scope:
    case err_vla_decl_has_static_storage:
    case err_vla_decl_has_extern_linkage:
    case err_expr_not_ice:
    case err_expr_not_cce:
    case err_constexpr_var_requires_const_init:
    case err_attribute_argument_n_type:
    case err_typecheck_negative_array_size:
    case err_typecheck_incomplete_array_needs_initializer:
    case err_array_incomplete_or_sizeless_type:
    case err_static_assert_expression_is_not_constant:
      return Kind::NotConstant;

    case err_array_too_large:
      return Kind::ResourceLimit;

    case err_unterminated_block_comment:
    case err_unterm_macro_invoc:
    case err_pp_unterminated_conditional:
      return Kind::Truncated;

    case err_ovl_no_viable_function_in_call:
    case err_ovl_no_viable_member_function_in_call:
    case err_ovl_no_viable_function_in_init:
    case err_ovl_no_viable_object_call:
    case err_ovl_no_viable_oper:
    case err_ovl_no_viable_subscript:
    case err_ovl_no_oper:
    case err_ovl_no_viable_conversion_in_cast:
    case err_ovl_no_conversion_in_cast:
    case err_ovl_deleted_call:
    case err_ovl_deleted_init:
    case err_ovl_deleted_oper:
    case err_ovl_unresolvable:
    case err_addr_ovl_no_viable:
    case err_bound_member_function:
    case err_no_member_overloaded_arrow:
    case err_template_missing_args:
    case err_incomplete_typeid:
    case err_incomplete_type_used_in_type_trait_expr:
    case err_typecheck_bool_condition:
    case err_init_conversion_failed:
    case err_typecheck_nonviable_condition:
    case err_typecheck_convert_incompatible:
    case err_typecheck_convert_incompatible_pointer:
    case err_typecheck_convert_discards_qualifiers:
    case err_typecheck_invalid_operands:
    case err_typecheck_unary_expr:
    case err_typecheck_subscript_value:
    case err_typecheck_subscript_not_integer:
    case err_typecheck_indirection_requires_pointer:
    case err_typecheck_invalid_lvalue_addrof:
    case err_typecheck_member_reference_struct_union:
    case err_typecheck_member_reference_suggestion:
    case err_typecheck_member_reference_arrow:
    case err_typecheck_call_not_function:
    case err_typecheck_call_too_few_args:
    case err_typecheck_call_too_few_args_one:
    case err_typecheck_call_too_few_args_at_least:
    case err_typecheck_call_too_many_args:
    case err_typecheck_call_too_many_args_one:
    case err_typecheck_call_too_many_args_at_most:
    case err_typecheck_assign_const:
    case err_typecheck_array_not_modifiable_lvalue:
    case err_typecheck_expression_not_modifiable_lvalue:
    case err_typecheck_cond_incompatible_operands:
    case err_typecheck_comparison_of_distinct_pointers:
    case err_typecheck_comparison_of_pointer_integer:
    case err_typecheck_decl_incomplete_type:
    case err_typecheck_invalid_restrict_not_pointer:
    case err_member_function_call_bad_cvr:
    case err_lvalue_reference_bind_to_temporary:
    case err_lvalue_reference_bind_to_unrelated:
    case err_reference_bind_drops_quals:
    case err_reference_bind_failed:
    case err_bad_cxx_cast_generic:
    case err_bad_cxx_cast_qualifiers_away:
    case err_bad_cxx_cast_rvalue:
    case err_bad_reinterpret_cast_small_int:
    case err_excess_initializers:
    case err_auto_fn_different_deductions:
    case err_typecheck_missing_return_type_incompatible:
    case err_template_instantiate_undefined:
    case err_template_arg_list_different_arity:
    case err_template_arg_must_be_type:
    case err_template_arg_must_be_expr:
    case err_function_template_spec_no_match:
    case err_static_assert_failed:
    case err_static_assert_requirement_failed:
    case ext_return_has_expr:
    case err_asm_invalid_input_constraint:
    case err_asm_invalid_output_constraint:
      return Kind::TypeMismatch;

    case err_missing_type_specifier:
    case err_template_kw_missing:
    case err_typename_missing:
    case err_break_not_in_loop_or_switch:
    case err_continue_not_in_loop:
    case err_goto_into_protected_scope:
    case err_switch_into_protected_scope:
    case err_invalid_decl_spec_combination:
    case err_param_default_argument_missing_name:
    case err_attribute_wrong_decl_type:
    case err_attribute_wrong_decl_type_str:
    case err_unexpected_typedef:
    case err_unexpected_namespace:
      return Kind::Syntax;

    default:
      // The ids run: common, driver, front end, serialization, lexer, parser, AST, and so on.
      return id < clang::diag::DIAG_START_AST ? Kind::Syntax : Kind::Other;
  }
}

Tolerance toleranceOf(const clang::Diagnostic &diagnostic) {
  switch (diagnostic.getID()) {
    case err_ref_bad_target: {
      // nvcc only warns when a __host__ __device__ function calls a host function.
      const auto caller = static_cast<clang::CUDAFunctionTarget>(diagnostic.getRawArg(3));
      const bool callsFunction = diagnostic.getRawArg(1) == 0;
      return caller == clang::CUDAFunctionTarget::HostDevice && callsFunction
                 ? Tolerance::TreeHasHole
                 : Tolerance::None;
    }
    case err_shared_var_init: {
      // nvcc only warns of a constructor, such as cuda::barrier's, where no initializer is written.
      const char *name = diagnostic.getSourceManager().getCharacterData(diagnostic.getLocation());
      return name[std::strcspn(name, "=({;")] == ';' ? Tolerance::TreeHasHole : Tolerance::None;
    }
    case err_variable_object_no_init:
      // g++ takes `float a[n] = {1, 2}`. The tree has the array, and not its values.
      return Tolerance::ValueIsUnknown;
    case err_cuda_extern_shared:
    case ext_return_missing_expr:
    case err_pragma_loop_precedes_nonloop:
    case err_pragma_loop_compatibility:
    case err_requires_positive_value:
      return Tolerance::TreeIsWhole;
    case err_asm_invalid_escape:
    case err_typecheck_pointer_arith_void_type:
      return Tolerance::TreeHasHole;
    default:
      return Tolerance::None;
  }
}

}  // namespace cutriage
