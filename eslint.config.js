// For tools/console. The type checker knows the browser's names, and reports undefined ones.
import js from '@eslint/js';

export default [{ignores: ['build*/']}, js.configs.recommended, {rules: {
  'no-undef': 'off',
  'eqeqeq': ['error', 'always', {null: 'ignore'}],
  'max-len': ['error', 130],
  'no-shadow': 'error',
  'prefer-const': 'error',
}}];
