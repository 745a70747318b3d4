# What the models compute, against NumPy; and that what we cannot compute is refused by name.
load common

setup_file() {
	export FLAWED=$BATS_FILE_TMPDIR
	"$PYTHON" -m model.flawed "$FLAWED"
}

# refuses_config CAUSE MODEL FILTER: with that jq filter applied to config.json.
refuses_config() {
	rm -rf edited && cp -r "$TINY/$2" edited
	jq "$3" "$TINY/$2/config.json" >edited/config.json
	refuses "$1" layer-run edited <<<1
}

@test "--exact logits are within 1e-4 of the reference, for every tiny folder and GGUF" {
	"$PYTHON" -m model.accuracy exact
}

@test "default logits are near the reference, for every tiny folder and GGUF" {
	"$PYTHON" -m model.accuracy default
}

@test "a config.json that asks for mathematics that we lack is refused by name" {
	refuses_config "architecture mamba is not implemented" llama '.model_type = "mamba"'
	refuses_config "activation relu2" llama '.hidden_act = "relu2"'
	refuses_config "activation gelu " gpt2 '.activation_function = "gelu"'
	refuses_config "scaling dynamic" llama '.rope_parameters += {rope_type: "dynamic", factor: 2}'
	refuses_config "scaling longrope" llama.old '.rope_scaling = {type: "longrope"}'
	refuses_config partial_rotary_factor llama.old '.partial_rotary_factor = 0.5'
	refuses_config partial_rotary_factor qwen2 '.rope_parameters.partial_rotary_factor = 0.5'
	refuses_config attn_logit_softcapping qwen3 '.attn_logit_softcapping = 50'
	refuses_config is_causal llama '.is_causal = false'
	refuses_config use_bidirectional_attention gemma3 '.use_bidirectional_attention = true'
	refuses_config use_bidirectional_attention gemma4-dense '.use_bidirectional_attention = "all"'
	refuses_config "type chunked_attention" gemma3 '.layer_types[2] = "chunked_attention"'
	refuses_config quantization_config llama '.quantization_config = {quant_method: "awq"}'
}

@test "a config.json that makes no sense is refused, naming the setting" {
	refuses_config "hidden_size is missing" llama 'del(.hidden_size)'
	refuses_config "hidden_size is not a number" llama '.hidden_size = "64"'
	refuses_config "num_attention_heads is 0" llama '.num_attention_heads = 0'
	refuses_config "4 query heads cannot share 3" llama '.num_key_value_heads = 3'
	refuses_config "num_hidden_layers is 1000000000" llama '.num_hidden_layers = 1e9'
	refuses_config "rope_theta is -1" llama.old '.rope_theta = -1'
	refuses_config "rms_norm_eps is not a number" llama '.rms_norm_eps = nan'
	refuses_config "rope_theta is not a number" llama '.rope_parameters.rope_theta = null'
	refuses_config "mlp_only_layers has more than 998" qwen3moe '.mlp_only_layers = [range(999)]'
	refuses_config "per_layer_config has more than 998" gemma4-dense \
		'.per_layer_config = ([range(999) | {"\(.)": {}}] | add)'
	refuses_config "layer_types is not text" gemma3 '.layer_types |= .[:3]'
	refuses_config "no layer of its kind" gemma4-dense '.num_kv_shared_layers = 3'
	refuses_config "keys that have another shape" gemma4-edge \
		'.text_config.per_layer_config["05"].head_dim = 16'
	refuses_config "less than vocab_size" gemma4-edge '.text_config.vocab_size_per_layer_input = 9'
}

@test "a config.json that does not fit the weights is refused, naming the tensor" {
	refuses_config "model.layers.4.input_layernorm.weight is missing" llama '.num_hidden_layers = 5'
	refuses_config "gate_proj.weight is [96, 64]" llama '.intermediate_size = 128'
	refuses_config "lm_head.weight is missing" llama-tied '.tie_word_embeddings = false'
}

@test "a GGUF with settings that we lack, or without ones that we need, is refused by name" {
	refuses llama.attn_logit_softcapping layer-run "$FLAWED/softcap.gguf" <<<1
	refuses llama.attention.max_alibi_bias layer-run "$FLAWED/alibi.gguf" <<<1
	refuses "scaling longrope" layer-run "$FLAWED/longrope.gguf" <<<1
	refuses rope.dimension_count layer-run "$FLAWED/partial-rope.gguf" <<<1
	refuses "rms_epsilon is missing" layer-run "$FLAWED/no-epsilon.gguf" <<<1
	refuses "block_count is 2147483648" layer-run "$FLAWED/deep.gguf" <<<1
}

@test "a GGUF with a tensor missing, misshapen, left over or of a type that we lack is refused" {
	refuses "blk.2.ffn_up.weight is missing" layer-run "$FLAWED/missing.gguf" <<<1
	refuses "blk.1.attn_norm.weight is [63]" layer-run "$FLAWED/misshapen.gguf" <<<1
	refuses "blk.0.attn_sinks.weight has no place" layer-run "$FLAWED/extra.gguf" <<<1
	refuses "blk.0.attn_q.weight has the type MXFP4" layer-run "$FLAWED/mxfp4.gguf" <<<1
}

@test "the softcap does not hide a NaN in the logits" {
	refuses "first appears in the logits" layer-run "$FLAWED/nan-softcap.gguf" <<<"1 2 3"
}

@test "NaN or Inf stops the run before any logits, and the first bad layer is named" {
	local mode flaw
	for mode in --threads=2 --exact; do
		for flaw in "nan-embedding:the embedding" "nan-layer-2:layer 2" "inf-layer-1:layer 1" \
			"nan-head:the logits" "nan-q8_0:layer 1" "nan-q4_k:layer 1"; do
			refuses "first appears in ${flaw#*:}" \
				layer-run "$FLAWED/${flaw%:*}.gguf" $mode <<<"1 2 3"
			same "$output" ""
		done
	done
}
