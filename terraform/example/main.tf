# A store, and a role with which ECS tasks use it as nodes.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "bucket" {
  description = "Name of the bucket to create."
  type        = string
}

variable "region" {
  description = "Region to create it in."
  type        = string
  default     = "eu-west-1"
}

provider "aws" {
  region = var.region
}

module "store" {
  source = "./.."

  bucket          = var.bucket
  attachment_days = 90
  spill_days      = 14
  tenants         = ["acme"]

  tenant_ages = {
    acme     = { attachment_days = 7 }
    "free-*" = { attachment_days = 30, spill_days = 3 }
  }
}

resource "aws_iam_role" "node" {
  name_prefix = "pannier-node-"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "node" {
  role       = aws_iam_role.node.name
  policy_arn = module.store.policy_arns["node"]
}

output "store_url" {
  description = "The value for PANNIER_STORE."
  value       = module.store.store_url
}

output "node_role_arn" {
  description = "The task role for nodes."
  value       = aws_iam_role.node.arn
}

output "policy_documents" {
  description = "Each role's rights, as JSON."
  value       = module.store.policy_documents
}
