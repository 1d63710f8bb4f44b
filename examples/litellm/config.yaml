# For `litellm --config config.yaml`. Requests for "assistant" go to the better of its models.
model_list:
  - model_name: assistant
    litellm_params: {model: openai/gpt-4o}
  - model_name: assistant
    litellm_params: {model: openai/gpt-4o-mini}

general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY

litellm_settings:
  callbacks: [cadmas.litellm.strategy]

callback_settings:
  cadmas:
    success_value: 0.05 # what a good answer is worth, in US dollars
