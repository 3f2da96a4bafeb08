variable "bucket" {
  description = "Name of the bucket to create. It holds nothing but the store."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", var.bucket))
    error_message = "A bucket's name is 3 to 63 lower-case letters, digits, dots and hyphens."
  }
}

variable "attachment_days" {
  description = "Maximum age of an attachment in days. 0 is for ever."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = var.attachment_days >= 0 && var.attachment_days <= 36500 && floor(var.attachment_days) == var.attachment_days
    error_message = "A maximum age is a whole number of days from 1 to 36500, or 0 for ever."
  }
}

variable "spill_days" {
  description = "Maximum age of a spill in days. 0 is for ever. By default it is attachment_days."
  type        = number
  default     = null

  validation {
    condition     = var.spill_days == null ? true : var.spill_days >= 0 && var.spill_days <= 36500 && floor(var.spill_days) == var.spill_days
    error_message = "A maximum age is a whole number of days from 1 to 36500, or 0 for ever."
  }
}

variable "tenant_ages" {
  description = "Shorter maximum ages, by a tenant's name or by a prefix followed by *. By default spill_days is attachment_days."
  type        = map(object({ attachment_days = number, spill_days = optional(number) }))
  default     = {}
  nullable    = false

  validation {
    condition     = length(var.tenant_ages) <= 400 && alltrue([for tenants in keys(var.tenant_ages) : can(regex("^[a-z0-9][a-z0-9_-]{0,62}\\*?$", tenants))])
    error_message = "Give at most 400 tenants, or prefixes followed by *, each of 1 to 63 lower-case letters, digits, _ and -, starting with a letter or digit."
  }

  validation {
    condition = alltrue(flatten([for ages in values(var.tenant_ages) : [
      for days in [ages.attachment_days, ages.spill_days == null ? 0 : ages.spill_days] : try(days >= 0 && days <= 36500 && floor(days) == days, false)
    ]]))
    error_message = "A maximum age is a whole number of days from 1 to 36500, or 0 for ever."
  }
}

variable "kms_key_arn" {
  description = "ARN of a KMS key to encrypt with. Without it, S3's own keys are used."
  type        = string
  default     = null

  validation {
    condition     = var.kms_key_arn == null ? true : can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+$", var.kms_key_arn))
    error_message = "Give the key's own ARN, as in arn:aws:kms:REGION:ACCOUNT:key/ID. An IAM policy cannot name a key by alias or bare id."
  }
}

variable "tenants" {
  description = "Tenants that each get a node policy reaching their content only."
  type        = set(string)
  default     = []
  nullable    = false

  # The name goes into ARN patterns, where a * would reach other tenants.
  validation {
    condition     = alltrue([for tenant in var.tenants : can(regex("^[a-z0-9][a-z0-9_-]{0,62}$", tenant))])
    error_message = "A tenant is 1 to 63 lower-case letters, digits, _ and -, starting with a letter or digit."
  }
}

variable "mirror_principal_arns" {
  description = "IAM roles and users that may write content without If-None-Match, as mirroring tools do. This grants no permission itself."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.mirror_principal_arns : can(regex("^arn:[a-z-]+:iam::[0-9]{12}:(role|user)/[^*?]+$", arn))])
    error_message = "Give the ARN of an IAM role or user, with no wildcard. For an assumed role, give the role's ARN and not the session's."
  }
}

variable "force_destroy" {
  description = "Whether destroying the module may delete a bucket that still holds content."
  type        = bool
  default     = false
  nullable    = false
}

variable "tags" {
  description = "Tags for the bucket and the IAM policies."
  type        = map(string)
  default     = {}
  nullable    = false
}
